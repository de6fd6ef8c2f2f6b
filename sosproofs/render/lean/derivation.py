"""A derivation as Lean theorems, rule by rule."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from flint import fmpq

from sosproofs.checker.derivations import steps_of
from sosproofs.kernel.expression import Expr, evaluate, nodes, substitute, unscaled
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.render import squares
from sosproofs.render.lean.gram import gram_proof
from sosproofs.render.lean.identities import CHECK, congruence, identity
from sosproofs.render.lean.terms import Proof, Term, Terms, balanced, numeral, subterms

# Steps used once are written in place, down to this depth.
MAX_NESTING = 6


def converted(terms: Terms, proof: Proof, target: Term, hints: Iterable[Expr] = ()) -> Proof:
    """The same sign for an equal polynomial."""
    if proof.term.shape == target.shape:
        return Proof(proof.text, target)
    same = identity(terms, proof.term, target, map(terms.of, _brackets(hints)))
    return Proof(f"(ring {proof.text}\n    {terms.text(target)} {same})", target)


def _brackets(exprs: Iterable[Expr]) -> list[Expr]:
    """The outermost sums of several terms."""
    roots = list(exprs)
    sums = {node for node in nodes(roots) if node.kind == "sum" and len(node.children) > 1}
    return [node for node in nodes(roots, sums) if node in sums]


def coordinates(terms: Terms, point: Mapping[str, fmpq]) -> str:
    return terms.listed(terms.rational(point.get(name, fmpq(0))) for name in terms.indices)


def sign_at(terms: Terms, images: str, term: Term, value: fmpq, sign: str) -> str:
    """A proof that the term, which has this value at the point `images`, has the sign there."""
    known = f"(fraction {numeral(value.p)} {numeral(value.q)} rfl)"
    if sign == "Vanishes":
        known = "nothing"
    elif sign == "Nonnegative":
        known = f"(weaken {known})" if value else "(whole 0)"
    return f"(evaluate {images} {terms.text(term)} {known} {CHECK})"


def sign_of(assumed: Hypothesis) -> str:
    return "Vanishes" if assumed.is_equality else "Nonnegative"


class Derivation:
    """The `theorems` that lead to a fact, and the optional parts of the `prelude` that they need.

    A step keeps the term that its rule builds, and is tidied to the kernel's polynomial only where
    another step must recognise it: that spares Lean one identity for each step.
    """

    def __init__(self, terms: Terms, conclusion: Fact) -> None:
        self.terms = terms
        self.theorems: list[str] = []
        self._proofs: dict[Fact, Proof] = {}
        self._names: dict[Fact, str] = {}
        steps = steps_of(conclusion)
        self.prelude: set[str] = set()
        readers = Counter(premise for fact in steps for premise in fact.premises)
        cited = {p for fact in steps if fact.rule not in ("sum", "product", "ring") for p in fact.premises}
        opaque = set(nodes(expr for fact in steps for expr in fact.arguments.get("opaque", ())))
        depths: dict[Fact, int] = {}
        for number, fact in enumerate(steps):
            proof = STEPS[fact.rule](self, fact)
            if fact.rule in ("sum", "gram") and unscaled(fact.polynomial)[1] in opaque:
                proof = self._tidied(proof, fact.polynomial, [p.polynomial for p in fact.premises])
            self._proofs[fact] = proof
            depths[fact] = 1 + max((depths[p] for p in fact.premises if p not in self._names), default=0)
            is_short = fact.rule in ("square", "hypothesis")
            is_local = fact.rule in ("sum", "product", "gram", "equality") and readers[fact] == 1
            if (
                fact in cited
                or fact is conclusion
                or depths[fact] > MAX_NESTING
                or not (is_short or is_local)
            ):
                self._declare(fact, f"step{number}")

    def applied(self, fact: Fact, point: str, hypotheses: Iterable[str]) -> Proof:
        """A step that is a theorem, at a point and with proofs of its hypotheses."""
        return Proof(f"({' '.join([self._names[fact], point, *hypotheses])})", self._proofs[fact].term)

    def _hypothesis(self, assumed: Hypothesis) -> Proof:
        term = self.terms.of(assumed.polynomial)
        return Proof(f"{'z' if assumed.is_equality else 'h'}{term.serial}", term)

    def _declare(self, fact: Fact, name: str) -> None:
        text, term = self._proofs[fact]
        stated = self.terms.group(term)
        assumed = {h: self._hypothesis(h) for h in fact.polynomial_hypotheses}
        binders = "".join(
            f" ({proof.text} : {sign_of(h)} x {self.terms.text(proof.term)})" for h, proof in assumed.items()
        )
        self.theorems.append(
            f"theorem {name} (x : Nat → R){binders} : Nonnegative x {self.terms.text(stated)} :=\n  {text}"
        )
        self._names[fact] = name
        self._proofs[fact] = Proof(self.applied(fact, "x", (p.text for p in assumed.values())).text, stated)

    def _tidied(self, proof: Proof, polynomial: Expr, hints: Iterable[Expr] = ()) -> Proof:
        return converted(self.terms, proof, self.terms.of(polynomial), hints)

    def _square(self, fact: Fact) -> Proof:
        term = self.terms.of(fact.arguments["base"])
        return Proof(f"(square {self.terms.text(term)})", self.terms.make("pow", term, number=2))

    def _weighted(self, weight: fmpq, proof: Proof) -> Proof:
        if weight == 1:
            return proof
        text = f"(weigh {numeral(weight.p)} {numeral(weight.q)} {proof.text})"
        return Proof(text, self.terms.make("mul", self.terms.fraction(weight), proof.term))

    def _joined(self, operator: str, proofs: Sequence[Proof]) -> Proof:
        rule, space, empty = ("plus", "\n    ", 0) if operator == "add" else ("times", " ", 1)

        def join(a: Proof, b: Proof) -> Proof:
            return Proof(f"({rule} {a.text}{space}{b.text})", self.terms.make(operator, a.term, b.term))

        return balanced(join, proofs or [Proof(f"(whole {empty})", self.terms.rational(fmpq(empty)))])

    def _assumption(self, fact: Fact) -> Proof:
        return self._hypothesis(Hypothesis(fact.polynomial, False))

    def _equality(self, fact: Fact) -> Proof:
        zero = self._hypothesis(Hypothesis(fact.arguments["polynomial"], True))
        multiplier = self.terms.of(fact.arguments["multiplier"])
        text = f"(multiple {self.terms.text(multiplier)} {zero.text})"
        return Proof(text, self.terms.make("mul", multiplier, zero.term))

    def _sum(self, fact: Fact) -> Proof:
        premises = (self._proofs[premise] for premise in fact.premises)
        return self._joined("add", list(map(self._weighted, squares.weights_of(fact), premises)))

    def _product(self, fact: Fact) -> Proof:
        return self._joined("mul", [self._proofs[premise] for premise in fact.premises])

    def _gram(self, fact: Fact) -> Proof:
        proof, is_factored = gram_proof(self.terms, squares.Gram(**fact.arguments))
        self.prelude.update(["gram"] * is_factored)
        return proof

    def _ring(self, fact: Fact) -> Proof:
        return self._tidied(
            self._proofs[fact.arguments["premise"]], fact.polynomial, fact.arguments["opaque"]
        )

    def _substitution(self, fact: Fact) -> Proof:
        terms, premise, images = self.terms, fact.arguments["premise"], fact.arguments["images"]
        replacements = {terms.variable(name): terms.of(image) for name, image in images.items()}
        before = [
            self._proofs[premise].term,
            *(terms.of(h.polynomial) for h in premise.polynomial_hypotheses),
        ]
        count = 1 + max((t.number for t in subterms(before) if t.operator == "var"), default=-1)
        variables = (terms.make("var", number=index) for index in range(count))
        listed = terms.listed(replacements.get(variable, variable) for variable in variables)
        hypotheses = []
        for assumed, image in zip(
            premise.polynomial_hypotheses,
            substitute([h.polynomial for h in premise.polynomial_hypotheses], images),
        ):
            term, known = (
                terms.of(assumed.polynomial),
                self._hypothesis(Hypothesis(image, assumed.is_equality)),
            )
            proof = converted(terms, known, terms.replaced(term, replacements), images.values())
            hypotheses.append(f"(enter images {terms.text(term)} {proof.text} rfl)")
        inner = self.applied(premise, "(moved x images)", hypotheses)
        result = terms.group(terms.replaced(inner.term, replacements))
        text = f"(let images := {listed}; leave images {terms.text(result)} {inner.text} rfl)"
        # The kernel tidies inside brackets too. Doing that first lets their powers stay unexpanded.
        brackets = _brackets(premise.polynomial.children)
        untidy = (terms.replaced(terms.of(bracket), replacements) for bracket in brackets)
        tidy = map(terms.of, substitute(brackets, images))
        if twins := {old: new for old, new in zip(untidy, tidy) if old.shape != new.shape}:
            hints = list(map(terms.of, _brackets(images.values())))
            result, same = congruence(terms, result, twins, hints)
            text = f"(ring {text}\n    {terms.text(result)} {same})"
        return self._tidied(Proof(text, result), fact.polynomial, images.values())

    def _cut(self, fact: Fact) -> Proof:
        lemmas = {Hypothesis(lemma.polynomial, False): lemma for lemma in fact.arguments["lemmas"]}
        hypotheses = [
            self._tidied(self._proofs[lemmas[h]], h.polynomial) if h in lemmas else self._hypothesis(h)
            for h in fact.arguments["premise"].polynomial_hypotheses
        ]
        return self.applied(fact.arguments["premise"], "x", (proof.text for proof in hypotheses))

    def _division(self, fact: Fact, q: Proof) -> tuple[str, Term]:
        """The start of a call to the prelude's theorem for this rule, and the claim's term."""
        self.prelude.add("division")
        f = self.terms.of(fact.polynomial)
        return f"{fact.rule.replace('-', '_')} {self.terms.text(q.term)} {self.terms.text(f)}", f

    def _premise(self, fact: Fact, role: str, target: Term | None = None) -> Proof:
        """With this term, or else with the kernel's own."""
        premise = fact.arguments[role]
        return converted(self.terms, self._proofs[premise], target or self.terms.of(premise.polynomial))

    def _divide_positive(self, fact: Fact) -> Proof:
        terms, floor, q = self.terms, fact.arguments["floor"], self._proofs[fact.arguments["excess"]]
        head, f = self._division(fact, q)
        product = terms.make("mul", terms.make("add", q.term, terms.fraction(floor)), f)
        multiple = self._premise(fact, "multiple", product)
        return Proof(f"({head} {numeral(floor.p)} {numeral(floor.q)} {multiple.text} {q.text} rfl)", f)

    def _divide_stengle(self, fact: Fact) -> Proof:
        terms, power = self.terms, fact.arguments["power"]
        head, f = self._division(fact, q := self._premise(fact, "denominator"))
        even_power = terms.make("pow", terms.make("pow", f, number=power), number=2)
        surplus = self._premise(fact, "surplus", terms.make("sub", terms.make("mul", q.term, f), even_power))
        return Proof(f"({head} {power} {surplus.text} {q.text})", f)

    def _divide_cases(self, fact: Fact) -> Proof:
        head, f = self._division(fact, q := self._premise(fact, "denominator"))
        multiple = self._premise(fact, "multiple", self.terms.make("mul", q.term, f))
        zero = self._hypothesis(Hypothesis(fact.arguments["denominator"].polynomial, True))
        on_zeros = self._premise(fact, "on_zeros", f)
        return Proof(f"({head} {multiple.text} {q.text} fun {zero.text} => {on_zeros.text})", f)

    def _divide_continuity(self, fact: Fact) -> Proof:
        head, f = self._division(fact, q := self._premise(fact, "denominator"))
        multiple = self._premise(fact, "multiple", self.terms.make("mul", q.term, f))
        return Proof(f"({head} {self._along_segment(fact, q, multiple)})", f)

    def _along_segment(self, fact: Fact, q: Proof, multiple: Proof) -> str:
        """The evidence for continuity. Inside, `x` and the hypotheses are rebound to the segment."""
        terms, point = self.terms, fact.arguments["point"]
        self.prelude.add("continuity")
        images = coordinates(terms, point)
        value = evaluate(fact.arguments["denominator"].polynomial, point)
        moved = []
        for assumed in fact.polynomial_hypotheses:
            name, term = self._hypothesis(assumed)
            there = sign_at(terms, images, term, evaluate(assumed.polynomial, point), sign_of(assumed))
            moved.append(f"have {name} := segment.{sign_of(assumed).lower()} {name} {there} {CHECK};\n    ")
        return (
            f"(moved x {images}) {sign_at(terms, images, q.term, value, 'Positive')} fun x segment =>\n    "
            f"{''.join(moved)}⟨{multiple.text}, {q.text}⟩"
        )


STEPS: dict[str, Callable[[Derivation, Fact], Proof]] = {
    "square": Derivation._square,
    "hypothesis": Derivation._assumption,
    "equality": Derivation._equality,
    "sum": Derivation._sum,
    "product": Derivation._product,
    "gram": Derivation._gram,
    "ring": Derivation._ring,
    "substitute": Derivation._substitution,
    "cut": Derivation._cut,
    "divide-positive": Derivation._divide_positive,
    "divide-cases": Derivation._divide_cases,
    "divide-continuity": Derivation._divide_continuity,
    "divide-stengle": Derivation._divide_stengle,
}
