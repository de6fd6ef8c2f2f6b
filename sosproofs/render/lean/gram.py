"""Gram steps in Lean."""

from collections.abc import Sequence
from functools import partial

from flint import fmpq, fmpz, fmpz_mat

from sosproofs.exact.matrices import gram_fact
from sosproofs.kernel.expression import ONE
from sosproofs.kernel.psd import Triangle
from sosproofs.render.lean.identities import CHECK, MAX_WORK, too_much_work
from sosproofs.render.lean.terms import Proof, Term, Terms, balanced, numeral
from sosproofs.results.certificate import squares
from sosproofs.results.certificate.squares import Gram, Square


def _evident(terms: Terms, weighted_bases: Sequence[tuple[fmpq, Term]]) -> Proof:
    """One step for all the squares: Lean elaborates a term far faster than a proof of the same size."""
    parts = [terms.make("mul", terms.rational(w), terms.make("pow", b, number=2)) for w, b in weighted_bases]
    total = terms.group(balanced(partial(terms.make, "add"), parts or [terms.rational(fmpq(0))]))
    return Proof(f"(evident {terms.text(total)} {CHECK})", total)


def _form(terms: Terms, basis: Sequence[Term], rows: Sequence[Sequence[fmpz]]) -> Term:
    """The very term that `Gram.form` builds in Lean."""
    form = zero = terms.rational(fmpq(0))
    for i, row in reversed(list(enumerate(rows))):
        linear = zero
        for entry, element in reversed(list(zip(row, basis[i:]))):
            linear = terms.make("add", terms.make("mul", terms.rational(fmpq(entry)), element), linear)
        form = terms.make("add", terms.make("mul", basis[i], terms.group(linear)), form)
    return terms.group(form)


def _table(rows: Sequence[Sequence[fmpz]]) -> str:
    def integer(n: fmpz) -> str:
        return f".ofNat {numeral(n)}" if n >= 0 else f".negSucc {numeral(-n - 1)}"

    return "[" + ",\n    ".join(f"[{', '.join(map(integer, row))}]" for row in rows) + "]"


def _rows(lower: fmpz_mat) -> list[list[fmpz]]:
    """The coefficients of `bᵀQb`: row i has that of `b_i²`, and then those of `b_i·b_j` for j > i."""
    columns = lower.transpose().tolist()
    return [[column[i], *(2 * entry for entry in column[i + 1 :])] for i, column in enumerate(columns)]


def _factored(terms: Terms, gram: Gram, factor: Triangle) -> Proof:
    """The kernel's test, that `Q − LLᵀ` is diagonally dominant, with all denominators cleared."""
    basis = [terms.group(terms.of(element)) for element in gram.basis]
    matrix, denominator = squares.lower_matrix(gram.matrix).numer_denom()
    root, root_denominator = squares.lower_matrix(factor).numer_denom()
    common = denominator.lcm(root_denominator**2)
    rows, columns = _rows(matrix * (common // denominator)), root.transpose().tolist()
    # No combination of the columns that the test forms has a digit as large as this.
    base = 1 + 4 * sum(sum(map(abs, column)) ** 2 for column in columns)
    tables = "\n    ".join(map(_table, (rows, _rows(root * root.transpose()), columns)))
    scale = numeral(common // root_denominator**2)
    text = f"(gram {terms.listed(basis)}\n    {tables}\n    {numeral(base)} {scale} {CHECK} {CHECK})"
    form = terms.make("div", _form(terms, basis, rows), number=int(common))
    return Proof(f"(quotient {numeral(common)} {text})", form)


def gram_proof(terms: Terms, gram: Gram) -> tuple[Proof, bool]:
    """A proof that the form is nonnegative, and whether it needs `gram.lean`."""
    if len(gram.basis) ** 2 > MAX_WORK:
        raise too_much_work()
    if factor := gram.factor or gram_fact(gram.basis, gram.matrix).arguments["factor"]:
        return _factored(terms, gram, factor), True
    bases = [
        (part.weight, terms.of(next((f.base for f in part.factors if isinstance(f, Square)), ONE)))
        for part in squares.as_squares(squares.single(gram))
    ]
    return _evident(terms, bases), False
