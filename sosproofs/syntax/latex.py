"""Pasted LaTeX, rewritten as the text that one would type."""

import re
import unicodedata
from collections.abc import Sequence

from sosproofs.checker.grammar import GREEK
from sosproofs.kernel.budget import spend
from sosproofs.syntax.advice import on_command
from sosproofs.syntax.tokens import fail_at

CYCLIC_SUM, CYCLIC_PRODUCT = "⨋", "⨉"

_SPELLINGS = {
    f"\\{command}": spelling
    for spelling, commands in {
        ">=": "ge geq geqslant geqq", "<=": "le leq leqslant leqq", ">": "gt", "<": "lt", "!=": "ne neq",
        "≼": "preceq preccurlyeq", "≽": "succeq succcurlyeq",
        "*": "cdot times ast", "/": "div", "{": "{ lbrace", "}": "} rbrace", "[": "lbrack", "]": "rbrack",
        "∧": "land wedge", "∨": "lor vee", "¬": "neg lnot",
        "→": "to implies rightarrow Rightarrow Longrightarrow",
        "∈": "in", "∞": "infty",
        "|": "vert", "abs(": "lvert", ")": "rvert", "min": "min", "max": "max", "ℓ": "ell",
        "ϵ": "epsilon", "ϑ": "vartheta", "ϕ": "phi", "ϱ": "varrho", "\n": "\\", "  ": "quad qquad",
        " ": ", ; : ( ) [ ] displaystyle textstyle nonumber notag", "": "!",
    }.items()
    for command in commands.split()
} | {"\\ ": " ", "~": " ", "$": " "}  # fmt: skip
_UPRIGHT = r"\\(?:text|textrm|mathrm|operatorname|rm)\s*"
_CYCLIC = rf"(?:{_UPRIGHT}\{{cyc(?:lic|l)?\}}|(?:\\rm\s+)?cyc(?:lic|l)?\b)"
_PIECE = re.compile(
    rf"""(?P<cyclic>\\(?:sum|prod)\s*(?:\\(?:no)?limits)?_(?:\{{\s*{_CYCLIC}\s*\}}|{_CYCLIC}))
    |(?P<root>\\sqrt(?![A-Za-z])\s*(?:\[\s*(?P<index>[1-9][0-9]{{0,3}})\s*\])?)
    |(?P<reals>\\in\s*\\(?:mathbb\s*(?:\{{\s*R\s*\}}|R)|R(?![A-Za-z])))|(?P<unequal>\\not\s*=)
    |(?P<fraction>\\[dtc]?frac(?![A-Za-z]))
    |(?P<opening>\\(?:left|[bB]igg?l)\s*(?:\||\\l?vert))|(?P<closing>\\(?:right|[bB]igg?r)\s*(?:\||\\r?vert))
    |(?P<size>\\(?:left|right|[bB]igg?[lr]?)(?![A-Za-z.])\s*)
    |(?P<layout>\\(?:begin|end)\{{(?:equation|align|aligned|split|displaymath)\*?\}}|\\(?:label|tag)\{{[^{{}}]*\}}
        |&(?=\s*(?:[<>=]|\\[lg]e))|[.,](?=[\s$]*(?:\\[\])]\s*)?\Z))
    |_(?P<brace>\{{)?(?:{_UPRIGHT}\{{(?P<subscript>[A-Za-z0-9]+)\}}|\\(?P<extreme>min|max))(?(brace)\}})
    |{_UPRIGHT}\{{\s*(?P<word>and|or|not|abs|min|max)\s*\}}
    |`[^`]+`|\\[A-Za-z]+|\\?.""",
    re.X | re.S,
)
_FIXED_PIECES = {"opening": "abs(", "closing": ")", "size": "", "layout": " ", "reals": "∈ℝ", "unequal": "!="}
# What Python makes of \frac, \alpha, \beta, \times and the like in a string that is not raw.
_ESCAPED = re.compile("[\a\b]|\frac|\t(imes|heta|frac|ext)|\r(ight|ho)|\neq |\not=|\var[a-z]{3}")
_MIXED_NUMBER = re.compile(r"(?<![\w.^_])[0-9]+\s*\\[dtc]?frac\s*(\{[0-9]+\}|[0-9])\s*(\{[0-9]+\}|[0-9])")
_ENDS_IN_NAME = re.compile(r"[^\W\d][^\W_]*\Z|_[0-9]+\Z")


def _greek(command: str) -> str:
    if not command.startswith("\\") or not GREEK.fullmatch(command[1:]):
        return ""
    name = command[1:].removeprefix("var")
    size = "CAPITAL" if name[0].isupper() else "SMALL"
    return unicodedata.lookup(
        f"GREEK {size} LETTER {name.upper().replace('LAMBDA', 'LAMDA').removeprefix('VAR')}"
    )


def spelled_letters(text: str) -> set[str]:
    """The names, such as alpha, of the Greek letters that the text has as commands."""
    return {command[1:] for command in re.findall(r"\\[A-Za-z]+", text) if _greek(command)}


class _Translation:
    """`wanted` lists the text that follows each argument that a command still waits for."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.characters: list[str] = []
        self.origins: list[int] = []
        self.wanted: list[str] = []
        # For each open brace: the text that closes it, and the arguments that are wanted after it.
        self.groups: list[tuple[str, list[str]]] = []
        self.follows_command = False

    def write(self, text: str, origin: int, is_command: bool = False) -> None:
        """A command is a word of its own, so `x\\alpha` is two names."""
        meets_command = is_command or (self.follows_command and text[:1].isalnum())
        is_word = text[:1].isalnum() or text.startswith("((")
        if meets_command and is_word and _ENDS_IN_NAME.search("".join(self.characters[-20:])):
            text = f" {text}"
        self.characters += text
        self.origins += [origin] * len(text)
        self.follows_command = is_command

    def argument(self, word: str, origin: int) -> None:
        ending, *rest = self.wanted
        if word == "{":
            self.groups.append((ending, rest))
            self.wanted = []
        elif word.isalnum() or _greek(word):
            self.write((_SPELLINGS.get(word) or _greek(word) or word) + ending, origin)
            self.wanted = rest
        elif not word.isspace():
            fail_at(self.source, origin, r"expected an argument in braces, as in \frac{a}{b} or \sqrt[3]{x}")

    def spelling(self, piece: re.Match[str]) -> str:
        """What a piece that is no argument stands for. Of a command with arguments, this is the start."""
        word = piece[0]
        if piece["fraction"]:
            self.wanted = [")/(", "))"]
            return "(("
        if piece["root"]:
            index = int(piece["index"] or 2)
            self.wanted = [f", {index})" if index % 2 else f")^(1/{index}))"]
            return "real_root(" if index % 2 else "(("
        if piece["cyclic"]:
            return CYCLIC_SUM if word.startswith("\\sum") else CYCLIC_PRODUCT
        if subscript := piece["subscript"] or piece["extreme"]:
            return f"_{{{subscript}}}"
        if piece["word"]:
            return piece["word"]
        if piece.lastgroup:
            return _FIXED_PIECES[piece.lastgroup]
        if word == "{":
            self.groups.append(("}", []))
        elif word == "}" and self.groups:
            word, self.wanted = self.groups.pop()
        elif word in _SPELLINGS or _greek(word):
            return _SPELLINGS.get(word, _greek(word))
        elif word.startswith("\\"):
            hint = on_command(word[1:])
            fail_at(self.source, piece.start(), f"the LaTeX command {word[:30].strip()} is not read: {hint}")
        return word


def translated(source: str) -> tuple[str, Sequence[int]]:
    """The text without LaTeX, and the place in the source of each of its characters and of its end."""
    if escape := _ESCAPED.search(source):
        fail_at(
            source, escape.start(), 'Python took a backslash for an escape: write LaTeX as r"\\frac{a}{b}"'
        )
    if not re.search(r"[\\$]", source):
        return source, range(len(source) + 1)
    if mixed := _MIXED_NUMBER.search(source):
        fail_at(source, mixed.start(), r"this may be a mixed number or a product: write + or \cdot")
    translation = _Translation(source)
    for piece in _PIECE.finditer(source):
        spend(0)
        if translation.wanted:
            translation.argument(piece[0], piece.start())
        else:
            translation.write(translation.spelling(piece), piece.start(), piece[0].startswith("\\"))
    if translation.wanted or translation.groups:
        fail_at(source, len(source), "the text ends before a command's argument or a closing brace")
    return "".join(translation.characters), [*translation.origins, len(source)]
