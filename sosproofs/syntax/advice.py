"""What to write in place of text that cannot be read. Following the advice keeps the statement's meaning."""

import re

from sosproofs.kernel.statement import OPERATORS
from sosproofs.syntax.tokens import Tokens

PROSE = re.compile(
    r"and|x?or|not|if|iff|then|else|implies|unless|either|for|forall|all|exists|some|in|is|are|where|when|with"
    r"|given|mod|real|integer|(non)?(positive|negative|zero)",
    re.I,
)
CASES = "alternatives are not read; if they are a hypothesis, prove the claim once in each case"
_CONDITIONAL = "a condition is not read; if it governs the whole claim, pass it as given"
# A text with one of these is not a list of relations that all hold, so it must not be split into one.
_LOGIC = {
    **dict.fromkeys(["or", "xor", "either", "∨"], CASES),
    **dict.fromkeys(["not", "¬", "~"], "a negation is not read; write the relation that does hold"),
    **dict.fromkeys(["if", "then", "else", "when", "unless", "implies", "⇒", "⟹", "→"], _CONDITIONAL),
    **dict.fromkeys(["iff", "⇔", "⟺", "↔"], "an equivalence is not read; prove each direction"),
    **dict.fromkeys(["exists", "some", "∃"], "a claim is about all values; synthesize finds unknowns"),
    "|": f"an absolute value is not a polynomial, and {CASES}",
    "=>": f"if it means 'at least', write >=; {_CONDITIONAL}",
}
SUMS = "a sum or product sign is not read; write out the terms"
_WHOLE = "variables range over the reals, and cannot be kept to whole numbers"
_HINTS = {
    **_LOGIC,
    **dict.fromkeys(["for", "forall", "all", "where", "with", "given", "∀"], _CONDITIONAL),
    **dict.fromkeys(["in", "∈"], "write a real interval as a chain, such as 0 <= x < 1"),
    **dict.fromkeys(["integer", "mod"], _WHOLE),
    **dict.fromkeys("\\$", "LaTeX commands are not read"),
    **dict.fromkeys("∑∏", SUMS),
    "!=": "a relation is one of >=, <=, >, < and ==",
    "=<": "write <= for 'at most'",
    "√": "a root is not a polynomial; for the root of a nonnegative f, use r given r >= 0, r^2 == f",
    "∞": "it is not a finite number",
}


def on_separating(tokens: Tokens) -> str:
    """What to do with a text that seems to hold several relations."""
    for word in tokens.words:
        if word.lower() in _LOGIC:
            return _LOGIC[word.lower()]
    return (
        "if one of these holds, join whole relations with or, as in x == 1 or x == 2; if all hold at once, "
        "list them separately in given, or prove each as a claim"
    )


def on_word(tokens: Tokens, index: int) -> str:
    """What to do about a word that cannot stand at this place. Empty if there is nothing to say."""
    kind, word = tokens.kinds[index], tokens.words[index].lower()
    follows_relation = any(earlier in OPERATORS for earlier in tokens.kinds[:index])
    if word in ("and", "&", "∧", ";", ","):
        if (
            word == ","
            and tokens.kinds[index - 1 : index + 2 : 2] == ["number"] * 2
            and not tokens.gaps[index + 1]
        ):
            return "if this is one number, write decimals with a point and no thousands separator"
        return on_separating(tokens) if follows_relation else "write a whole relation for each variable"
    if kind == "number":
        if follows_relation and any(later in OPERATORS for later in tokens.kinds[index:]):
            return on_separating(tokens)
        return "write * between two factors, ^ before an exponent, and a number without spaces"
    if kind != "name" and word.isalpha():
        return "write a name in this script between backticks"
    return _HINTS.get(word) or _HINTS.get(kind, "")
