"""What a verdict must say besides its formulas: its script, and what becomes of undefined terms."""

from hashlib import sha256

from sosproofs.kernel.expression import Expr, constant, evaluate, variable_names
from sosproofs.kernel.formulas import Formula, conjuncts
from sosproofs.kernel.sentence import Script, Sentence
from sosproofs.kernel.towers import Point, Root, Tower
from sosproofs.syntax.notation import abridged

SCRIPT_CHARACTERS = 2000
UNDEFINED_TERMS = "it holds wherever its terms are defined, and the file does not say where that is"


def digest(script: Script) -> str:
    return sha256(script.text.encode(errors="surrogatepass")).hexdigest()


def quoted_script(script: Script) -> str:
    """On one line, with line breaks as escapes: they end comments, and could pass for another verdict."""
    if len(script.text) <= SCRIPT_CHARACTERS:
        return repr(script.text)
    return f"{abridged(script.text)!r} (abridged; SHA-256 {digest(script)})"


def chosen_quotients(sentence: Sentence, point: Point) -> dict[Expr, str]:
    """For each n whose n/0 a script's model chooses, the name of that value. A rational n is a constant."""
    quotients = [term for term in sentence.terms if sentence.script and term.kind == "quotient"]
    guards = {term: [assumed for guard in term.guards for assumed in conjuncts(guard)] for term in quotients}
    shown = Tower(point).shown([a for group in guards.values() for a in group]) if quotients else set()
    rationals = {name: value for name, value in point.items() if not isinstance(value, Root)}
    chosen: dict[Expr, str] = {}
    for term in (term for term in quotients if not shown.issuperset(guards[term])):
        numerator = term.arguments[0]
        if variable_names([numerator]) <= rationals.keys():
            numerator = constant(evaluate(numerator, rationals))
        chosen.setdefault(numerator, term.name)
    return chosen


def open_conditions(sentence: Sentence) -> list[Formula]:
    """The domain conditions that are neither assumed nor among the hypotheses. They may still follow."""
    premises = set(sentence.premises)
    return [condition for condition in sentence.conditions if not premises.issuperset(conjuncts(condition))]
