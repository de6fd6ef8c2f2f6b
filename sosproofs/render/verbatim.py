"""Text that a notebook or a prompt shows as it is."""


class Verbatim(str):
    """A string that is displayed on its own lines, without quotes or escapes."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)
