"""What to write in place of text that cannot be read. Following the advice keeps the statement's meaning."""

import re

from sosproofs.kernel.statement import OPERATORS
from sosproofs.syntax.tokens import RELATIONS, Tokens

PROSE = re.compile(
    r"and|x?or|not|if|iff|then|else|implies|unless|either|for|forall|all|exists|some|in|is|are|where|when|with"
    r"|given|mod|real|integer|(non)?(positive|negative|zero)",
    re.I,
)
FUNCTIONS = "the functions are sqrt, cbrt, real_root, abs, min, max and cyc"
NOT_POLYNOMIAL = (
    "is not a polynomial term. Such a term may stand in a relation for prove, or in a bound, "
    "but the entries of psd and all other input must be polynomials"
)
NO_LOGIC = "only prove and the bounds read or, not, -> and !=; here the relations must all hold"
PLUS_MINUS = "write the two cases, as in x == 1 or x == -1"
SUMS = (
    "a sum or product sign is not read here; write out the terms, write a cyclic sum as cyc(f, a, b, c), "
    "or give prove a sum over an index, as in sum(x_i)"
)
WHOLE_RELATIONS = "write each relation in full, as in x == 1 or x == 2"
LIST_OR_RELATIONS = "this may be one list or two relations: write a, b > 0 and a, b < 1, or 0 < a and b < 1"
_CONDITIONAL = "write a condition as p -> q, or if it governs the whole claim, pass it as given"
# A text with one of these is not a list of relations that all hold, so it must not be split into one.
_LOGIC = {
    **dict.fromkeys(["xor", "either"], "write alternatives as p or q, where both may hold"),
    "~": "write a negation as not (x > 0)",
    **dict.fromkeys(["if", "then", "else", "when", "unless", "implies"], _CONDITIONAL),
    **dict.fromkeys(["iff", "<->", "<=>", "⇔", "⟺", "↔"], "write an equivalence as (p -> q) and (q -> p)"),
    **dict.fromkeys(["exists", "some", "∃"], "a claim is about all values; synthesize finds unknowns"),
    "=>": f"if it means 'at least', write >=; {_CONDITIONAL}",
}
_WHOLE = "variables range over the reals, and cannot be kept to whole numbers"
_HINTS = {
    **_LOGIC,
    **dict.fromkeys(["for", "forall", "all", "where", "with", "given", "∀"], _CONDITIONAL),
    **dict.fromkeys(["in", "∈"], "write a real interval as a chain, such as 0 <= x < 1"),
    **dict.fromkeys(["integer", "mod"], _WHOLE),
    **dict.fromkeys("∑∏", SUMS),
    **dict.fromkeys("±∓", PLUS_MINUS),
    **dict.fromkeys(["|(", ")|"], "bars come in pairs, as in |x|; for alternatives, write or"),
    "mathbb": r"of the sets of numbers, only the reals are read, as in x \in \mathbb{R}",
    "&": "write and",
    "=<": "write <= for 'at most'",
    "∞": "it is not a finite number",
}


def on_command(name: str) -> str:
    """What to do about a LaTeX command that is not read."""
    sign = {"sum": "∑", "prod": "∏", "pm": "±", "mp": "∓", "Leftrightarrow": "⇔"}.get(name, name)
    return _HINTS.get(sign, f"write it as plain text, where {FUNCTIONS}")


def on_separating(tokens: Tokens) -> str:
    """What to do with a text that seems to hold several relations."""
    for word in tokens.words:
        if word.lower() in _LOGIC:
            return _LOGIC[word.lower()]
    if not {"or", "not", "->"}.isdisjoint(tokens.kinds):
        return "join whole relations with and or with or, and put brackets round each group"
    return (
        "if one of these holds, join whole relations with or, as in x == 1 or x == 2; if all hold at once, "
        "join them with and, or list them separately in given"
    )


def _on_comma(tokens: Tokens, index: int) -> str:
    """`0 < a, b < 1` may bound both variables twice or each once."""
    kinds = tokens.kinds
    following = next(
        (place for place in range(index + 1, len(kinds)) if kinds[place] not in ("name", ",")), index
    )
    is_between = (
        index > 1 and kinds[index - 2] in OPERATORS and kinds[index - 1] == kinds[index + 1] == "name"
    )
    if is_between and kinds[following] in (*OPERATORS, "end") and kinds[index - 3 : index - 2] == ["number"]:
        return LIST_OR_RELATIONS
    return on_separating(tokens)


def on_word(tokens: Tokens, index: int) -> str:
    """What to do about a word that cannot stand at this place. Empty if there is nothing to say."""
    kind, word = tokens.kinds[index], tokens.words[index].lower()
    follows_relation = any(earlier in RELATIONS for earlier in tokens.kinds[:index])
    if word in (";", ","):
        if (
            word == ","
            and tokens.kinds[index - 1 : index + 2 : 2] == ["number"] * 2
            and not tokens.gaps[index + 1]
        ):
            return f"write decimals with a point and no thousands separator, or {WHOLE_RELATIONS}"
        return _on_comma(tokens, index) if follows_relation else WHOLE_RELATIONS
    if kind in ("and", "or", "->"):
        return WHOLE_RELATIONS
    if kind == "number":
        if follows_relation and any(later in RELATIONS for later in tokens.kinds[index:]):
            return on_separating(tokens)
        return "write * between two factors, ^ before an exponent, and a number without spaces"
    if kind != "name" and word.isalpha():
        return "write a name in this script between backticks"
    return _HINTS.get(word) or _HINTS.get(kind, "")
