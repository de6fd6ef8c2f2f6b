"""Formulas and words in LaTeX. Whatever a variable's name holds, it is typeset as text and never obeyed."""

import re
import unicodedata
from itertools import groupby

from sosproofs.render.formulas import CLOSE, OPEN, TIMES, Formula, Token
from sosproofs.syntax.ambiguity.names import doubt

# A fraction with a longer numerator or denominator is written with a slash, so that it can break.
STACKED_DIGITS = 24
# A long number may break after every so many digits.
RUN = 10

_GREEK_WORDS = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma sigma tau "
    "upsilon varphi chi psi omega epsilon vartheta phi Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi "
    "Psi Omega"
)
_GREEK = dict(zip("αβγδεζηθικλμνξπρςστυφχψωϵϑϕΓΔΘΛΞΠΣΥΦΨΩ", _GREEK_WORDS.split()))
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_INDEXED = re.compile(
    r"([A-Za-z]{1,12}|[^\W\d_])(?:([0-9]{1,9})|_(\w{1,9})|\[([0-9]{1,9}(?:, ?[0-9]{1,9}){0,3})\])?"
)
# Every character is in braces, so that neither TeX nor an HTML page around it can see a command or a tag.
_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{} "},
    "\\": r"\backslash",
    "^": r"\wedge",
    "~": r"\sim",
    "≥": r"\geq",
    "≤": r"\leq",
    "≼": r"\preceq",
    "≽": r"\succeq",
    "¼": r"\tfrac{1}{4}",
    "≠": r"\neq",
    "≈": r"\approx",
    "×": r"\times",
    "±": r"\pm",
    "∞": r"\infty",
    "√": r"\surd",
    "…": r"\ldots",
    "−": "-",
    "·": r"\cdot",
    "‖": r"\Vert",
    "⟨": r"\langle",
    "⟩": r"\rangle",
    "'": r"\prime",
    '"': r"\prime\prime",
}
_LEVELS = {"<sub>": "_", "<super>": "^"}
_PLAIN = re.compile(r"([A-Za-z0-9 .,:;()\[\]/=+*?!'-]+)")
_MARKS = {
    " >= ": r" \geq ",
    " <= ": r" \leq ",
    " == ": " = ",
    " != ": r" \neq ",
    " -> ": r" \Rightarrow ",
    "...": r"\cdots ",
    "not ": r"\text{not }",
    "real_root": r"\operatorname{real\,root}",
    **{word: rf"\mathrel{{\text{{{word}}}}}" for word in (" and ", " or ")},
    **{word: rf"\operatorname{{{word}}}" for word in ("true", "false", "sqrt", "abs", "min", "max")},
}


class Typesetter:
    """Spells tokens for pdfLaTeX if `is_printed`, and otherwise for a notebook, which knows Unicode."""

    def __init__(self, is_printed: bool) -> None:
        self.is_printed = is_printed
        # The document defines \brk as a place to break a line if no sign is near.
        self._last_resort = "\\brk\n" if is_printed else ""
        self._names: dict[str, str] = {}
        self._taken: set[str] = set()

    def _run_on(self, digits: str) -> str:
        return self._last_resort.join(digits[i : i + RUN] for i in range(0, len(digits), RUN))

    def _character(self, character: str) -> str:
        if character.isascii() or character in _ESCAPES:
            return f"{{{_ESCAPES.get(character, character)}}}"
        if character in _GREEK:
            return f"{{\\{_GREEK[character]}}}"
        if not self.is_printed and character.isprintable():
            return rf"\text{{{character}}}"
        return rf"\langle\mathrm{{U{{+}}{ord(character):04X}}}\rangle "

    def _symbols(self, run: str) -> str:
        """Characters of prose. Unlike those of a name, two of them may look alike."""
        pieces = []
        for level, group in groupby(
            run, lambda character: unicodedata.decomposition(character).split(" ")[0]
        ):
            text = "".join(group)
            if level in _LEVELS:
                raised = "".join(map(self._character, unicodedata.normalize("NFKC", text)))
                pieces.append(f"{{}}{_LEVELS[level]}{{{raised}}}")
            else:
                pieces += map(self._character, text)
        return "".join(pieces)

    def _quoted(self, name: str) -> str:
        pieces = [rf"\mathtt{{{self._character(character)}}}" for character in name]
        return r"{\ulcorner}" + self._last_resort.join(pieces) + r"{\urcorner}"

    def _conventional(self, name: str) -> str | None:
        """`x`, `x12`, `alpha_k` and `u[2]` as mathematicians write them."""
        if re.fullmatch("[A-Za-z]\u0302", name):
            return rf"\hat{{{name[0]}}}"
        match = _INDEXED.fullmatch(name.translate(_SUBSCRIPTS))
        if not match or doubt(name):
            return None
        stem, index = _GREEK.get(match[1], match[1]), match[2] or match[3] or match[4] or ""
        if not (stem + index).isascii():
            return None
        if stem in _GREEK.values():
            stem = f"{{\\{stem}}}"
        elif len(stem) > 1:
            stem = rf"\mathrm{{{stem}}}"
        return stem + (f"_{{{index.replace('_', ',').replace(' ', '')}}}" if index else "")

    def name(self, name: str) -> str:
        """Two names never look alike: of `x1` and `x_1`, the second to be met is quoted."""
        if name not in self._names:
            spelling = self._conventional(name)
            self._names[name] = (
                self._quoted(name) if spelling is None or spelling in self._taken else spelling
            )
            self._taken.add(self._names[name])
        return self._names[name]

    def _number(self, text: str, is_factor: bool) -> str:
        parts = text.split("/")
        if self.is_printed and max(map(len, parts)) > STACKED_DIGITS:
            number = f"/{self._last_resort}".join(map(self._run_on, parts))
            return f"({number})" if is_factor and len(parts) > 1 else number
        parts = [part.replace("...", r"{\ldots}") for part in parts]
        return parts[0] if len(parts) == 1 else rf"\tfrac{{{parts[0]}}}{{{parts[1]}}}"

    def token(self, token: Token, following: Token | None) -> str:
        match token.kind:
            case "name":
                return self.name(token.text)
            case "number":
                return self._number(token.text, following is TIMES)
            case "power":
                return f"^{{{token.text}}}"
            case "step":
                return f"[{token.text}]"
            case "quoted":
                return self._quoted(token.text)
            case "term" | "sum":
                return token.layout % tuple(map(self.formula, token.arguments))
            case "abbreviation":
                return rf"\mathcal{{E}}_{{{token.text}}}"
        if token is not TIMES:
            return _MARKS.get(token.text, token.text)
        if following is not None and following.kind == "number":
            return r" \cdot "
        return r"\,\brk " if self.is_printed else r"\,"

    def pieces(self, formula: Formula) -> list[str]:
        pieces = [self.token(token, following) for token, following in zip(formula, [*formula[1:], None])]
        for place, token in enumerate(formula[1:-1], 1):
            if token.kind == "term" and (formula[place - 1], formula[place + 1]) == (OPEN, CLOSE):
                pieces[place - 1], pieces[place + 1] = "", ""
                pieces[place] = rf"\left({pieces[place]}\right)"
        opened: list[int] = []
        for place, token in enumerate(formula):
            if token is OPEN:
                opened.append(place)
            elif token is CLOSE and opened:
                start = opened.pop()
                if any(inner.kind == "sum" for inner in formula[start:place]):
                    pieces[start], pieces[place] = r"\Bigl(", r"\Bigr)"
        return pieces

    def formula(self, formula: Formula) -> str:
        return "".join(self.pieces(formula))

    def _runs(self, prose: str) -> list[tuple[bool, str]]:
        """Prose may quote a name, so only letters and punctuation pass as text. The rest is mathematics."""
        runs = _PLAIN.split(" ".join(prose.splitlines()))
        return [
            (True, run) if index % 2 else (False, self._symbols(run)) for index, run in enumerate(runs) if run
        ]

    def words(self, prose: str) -> str:
        """Prose inside a formula."""
        return "".join(rf"\text{{{run}}}" if is_text else run for is_text, run in self._runs(prose))

    def text(self, prose: str) -> str:
        """Prose in a paragraph."""
        return "".join(run if is_text else f"${run}$" for is_text, run in self._runs(prose))
