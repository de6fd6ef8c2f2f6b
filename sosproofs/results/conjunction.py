"""Several theorems as one, so that one file holds them all."""

from collections.abc import Sequence
from typing import cast

from sosproofs.kernel import case_rules
from sosproofs.kernel.expression import constant
from sosproofs.kernel.formulas import Disjunction, Formula, conjuncts, connect
from sosproofs.kernel.sentence import Sentence
from sosproofs.results.sentences import SentenceTheorem, contradiction, sentence_of
from sosproofs.results.theorem import Theorem


def conjunction(theorems: Sequence[Theorem]) -> Theorem:
    """That each polynomial claim holds under its own hypotheses. Those that all share stay in `given`."""
    if len(theorems) == 1:
        return theorems[0]
    sentences = list(map(sentence_of, theorems))
    common = set.intersection(*(set(sentence.given) for sentence in sentences))
    shared = tuple(part for part in sentences[0].given if part in common)
    claims: list[Formula] = []
    for sentence in sentences:
        own = [part for part in sentence.given if part not in common]
        claims.append(connect("->", [connect("and", own), sentence.claim]) if own else sentence.claim)
    whole = connect("and", claims)
    (some_fails,) = conjuncts(whole, False)
    branches = [contradiction(s.claim, theorem.fact) for s, theorem in zip(sentences, theorems)]
    fact = case_rules.cases(constant(-1), cast(Disjunction, some_fails), branches)
    symbols = {name: symbol for theorem in theorems for name, symbol in theorem.symbols.items()}
    return SentenceTheorem(Sentence(whole, shared), fact, symbols)
