"""How the kernel says no."""


class InvalidProof(ValueError):
    """The evidence does not establish what it is offered for."""


class TooLarge(ValueError):
    """The input passes a stated limit, so the work was not started."""


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise InvalidProof(complaint)
