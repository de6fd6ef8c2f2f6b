"""A derivation as Lean theorems, rule by rule."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from flint import fmpq, fmpq_mpoly_ctx

from sosproofs.checker.derivations import steps_of
from sosproofs.kernel.algebra import expand
from sosproofs.kernel.expression import Expr, evaluate, nodes, substitute, unscaled, variable
from sosproofs.kernel.formulas import Assumption, Disjunction, Nonzero, polynomials_of, substituted
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.render.lean.assumptions import (
    Held,
    by_cases,
    chosen,
    factors_nonzero,
    members,
    product_nonzero,
    proposition,
    sign_of,
    together,
)
from sosproofs.render.lean.gram import gram_proof
from sosproofs.render.lean.identities import CHECK, congruence, identity
from sosproofs.render.lean.terms import Proof, Term, Terms, balanced, numeral, subterms
from sosproofs.results.certificate import squares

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


def known_sign(value: fmpq, sign: str) -> str:
    """A proof that some term for this number has the sign."""
    known = f"(fraction {numeral(abs(value.p))} {numeral(value.q)} rfl)"
    if sign == "Nonzero":
        return f"(apart {known})" if value > 0 else f"(neg_nonzero.mpr (apart {known}))"
    if sign == "Nonnegative":
        return f"(weaken {known})" if value else "(whole 0)"
    return "nothing" if sign == "Vanishes" else known


def sign_at(terms: Terms, images: str, term: Term, value: fmpq, sign: str) -> str:
    """A proof that the term, which has this value at the point `images`, has the sign there."""
    return f"(evaluate {images} {terms.text(term)} {known_sign(value, sign)} {CHECK})"


def falsehood(terms: Terms, proof: Proof, negative: Expr) -> str:
    """A proof of `False`, from one that a negative number is nonnegative."""
    size = -unscaled(negative)[0]
    known = converted(terms, proof, terms.make("neg", terms.fraction(size)))
    return f"(negative {numeral(size.p)} {numeral(size.q)} {known.text} rfl)"


def _on_box(fact: Fact) -> Iterator[tuple[fmpq, list[Hypothesis]]]:
    """A Bernstein step's polynomial, as a weighted sum of products of the bounds of its box."""
    box = fact.arguments["box"]
    if any(low >= high for low, high in box.values()):
        raise ValueError("this cannot be exported to Lean: the proof uses a box with no interior")
    (f,) = expand([fact.polynomial], list(box))
    degrees = [max(0, int(degree)) for degree in f.degrees()]
    # With u = x − low and v = high − x, both 1 and x are linear forms in u and v.
    ring = fmpq_mpoly_ctx.get(("t", 2 * len(box) or 1), "lex")
    pairs = list(zip(ring.gens()[::2], ring.gens()[1::2], box.values(), degrees))
    form = ring.constant(0)
    for exponents, value in f.terms():
        for (u, v, (low, high), degree), k in zip(pairs, exponents):
            value *= (high * u + low * v) ** k * (u + v) ** (degree - k) / (high - low) ** degree
        form += value
    bounds = [g for x, (low, high) in box.items() for g in (variable(x) - low, -(variable(x) - high))]
    for exponents, weight in form.terms():
        yield weight, [Hypothesis(g, False) for g, k in zip(bounds, exponents) for _ in range(k)]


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
        self._disjunctions: dict[Disjunction, str] = {}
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
        return Proof(self.label(assumed), self.terms.of(assumed.polynomial))

    def label(self, assumed: Assumption) -> str:
        """The name under which every theorem takes this assumption."""
        if isinstance(assumed, Disjunction):
            return self._disjunctions.setdefault(assumed, f"d{len(self._disjunctions)}")
        letter = "n" if isinstance(assumed, Nonzero) else "z" if assumed.is_equality else "h"
        return f"{letter}{self.terms.of(assumed.polynomial).serial}"

    def given(self, fact: Fact, held: Held) -> Proof:
        """A step that is a theorem, with these proofs for some of its hypotheses."""
        return self.applied(fact, "x", (held.get(h) or self.label(h) for h in fact.hypotheses))

    def _declare(self, fact: Fact, name: str) -> None:
        text, term = self._proofs[fact]
        stated = self.terms.group(term)
        binders = "".join(f" ({self.label(h)} : {proposition(self.terms, h)})" for h in fact.hypotheses)
        self.theorems.append(
            f"theorem {name} (x : Nat → R){binders} : Nonnegative x {self.terms.text(stated)} :=\n  {text}"
        )
        self._names[fact] = name
        self._proofs[fact] = Proof(self.given(fact, {}).text, stated)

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
        before = [self._proofs[premise].term, *map(terms.of, polynomials_of(premise.hypotheses))]
        count = 1 + max((t.number for t in subterms(before) if t.operator == "var"), default=-1)
        variables = (terms.make("var", number=index) for index in range(count))
        listed = terms.listed(replacements.get(variable, variable) for variable in variables)
        hypotheses = [self._entered(assumed, images, {}) for assumed in premise.hypotheses]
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

    def _entered(self, assumed: Assumption, images: Mapping[str, Expr], held: Held) -> str:
        """The assumption at the point `moved x images`, from what it becomes at `x`."""
        terms = self.terms

        def known(image: Assumption) -> str:
            return held.get(image) or self.label(image)

        if isinstance(assumed, Disjunction):
            ((moved,),) = substituted([assumed], images)
            assert isinstance(moved, Disjunction)
            label, branches = f"case{moved.depth}", []
            for place, (case, image) in enumerate(zip(assumed.cases, moved.cases)):
                proofs = (self._entered(member, images, members(image, label)) for member in case)
                branches.append(chosen(place, together(proofs)))
            return by_cases(known(moved), label, branches)
        (polynomial,) = substitute([assumed.polynomial], images)
        if isinstance(assumed, Nonzero):
            text = product_nonzero(terms, polynomial, known)
        else:
            text = known(Hypothesis(polynomial, assumed.is_equality))
        term = terms.of(assumed.polynomial)
        target = terms.replaced(term, {terms.variable(name): terms.of(p) for name, p in images.items()})
        proof = converted(terms, Proof(text, terms.of(polynomial)), target, images.values())
        return f"(enter images {terms.text(term)} {proof.text} rfl)"

    def _cut(self, fact: Fact) -> Proof:
        lemmas: Held = {
            Hypothesis(lemma.polynomial, False): self._tidied(self._proofs[lemma], lemma.polynomial).text
            for lemma in fact.arguments["lemmas"]
        }
        return self.given(fact.arguments["premise"], lemmas)

    def _branch(self, fact: Fact, branch: Fact, held: Held) -> str:
        proof = self.given(branch, held)
        if branch.polynomial is fact.polynomial:
            return self._tidied(proof, fact.polynomial).text
        return f"(False.elim {falsehood(self.terms, proof, branch.polynomial)})"

    def _cases(self, fact: Fact) -> Proof:
        options = fact.arguments["disjunction"]
        branches = [
            self._branch(fact, branch, members(case, "case"))
            for case, branch in zip(options.cases, fact.arguments["branches"])
        ]
        return Proof(by_cases(self.label(options), "case", branches), self.terms.of(fact.polynomial))

    def _sign_cases(self, fact: Fact) -> Proof:
        terms, split = self.terms, fact.arguments["split"]
        q, f = terms.of(split), terms.of(fact.polynomial)
        opposite = converted(terms, Proof("below", terms.make("neg", q)), terms.of(-split))
        above: Held = {Hypothesis(split, False): "above"}
        below: Held = {Hypothesis(-split, False): opposite.text}
        apart = factors_nonzero(terms, split, "nonzero")
        cases: dict[str, Held] = {
            "above nonzero": {**above, **apart},
            "zero above below": {Hypothesis(split, True): "zero", **above, **below},
            "below nonzero": {**below, **apart},
        }
        branches = "".join(
            f"\n    (fun {labels} => {self._branch(fact, branch, held)})"
            for (labels, held), branch in zip(cases.items(), fact.arguments["branches"])
        )
        return Proof(f"(sign_cases {terms.text(q)} {terms.text(f)}{branches})", f)

    def _bernstein(self, fact: Fact) -> Proof:
        products = [
            self._weighted(weight, self._joined("mul", [self._hypothesis(side) for side in sides]))
            for weight, sides in _on_box(fact)
        ]
        return self._joined("add", products)

    def _divide(self, fact: Fact) -> Proof:
        head, f = self._division(fact, q := self._premise(fact, "denominator"))
        multiple = self._premise(fact, "multiple", self.terms.make("mul", q.term, f))
        apart = product_nonzero(self.terms, fact.arguments["denominator"].polynomial, self.label)
        return Proof(f"({head} {multiple.text} {q.text} {apart})", f)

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
    "divide": Derivation._divide,
    "cases": Derivation._cases,
    "sign-cases": Derivation._sign_cases,
    "bernstein": Derivation._bernstein,
}
