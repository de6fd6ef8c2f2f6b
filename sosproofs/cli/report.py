"""What a command hands back: an exit code, and the same answer for people and for programs."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any


class Exit(IntEnum):
    DONE = 0
    NEGATIVE = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    FAILED = 70
    INTERRUPTED = 130


@dataclass(frozen=True)
class Report:
    code: Exit
    text: str
    data: dict[str, Any]
