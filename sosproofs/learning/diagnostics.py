"""Telling from the moments whether a fit can be trusted, and why not."""


class RecoveryWarning(UserWarning):
    """The learned atoms may not be the true ones. The message names the cause."""
