"""The search's own algebra, against sums that are written out."""

import random
from itertools import permutations

from flint import fmpq

from sosproofs.kernel.expression import evaluate
from sosproofs.kernel.indexed.instances import Instance
from sosproofs.kernel.indexed.normal import normal
from sosproofs.results.indexed.monomials import summed_distinct
from sosproofs.results.indexed.notation import Notation
from sosproofs.search.all_sizes.counterexamples import written_out
from sosproofs.search.all_sizes.problem import cases
from sosproofs.search.all_sizes.samples import SHORT_LENGTHS, drawn
from sosproofs.syntax.indexed.reading import read_indexed


def test_a_sum_over_distinct_labels():
    statement, _ = read_indexed("A[i,j]*A[j,k]*x_i^2*sum_l(A[l,j]*x_l) >= 0")
    (term,) = normal(statement.claim.polynomial)
    total = {part: fmpq(count) for part, count in summed_distinct(term, ("i:n", "j:n"), ("k:n",)).items()}
    instance, generator = Instance({"n": 4}), random.Random(0)
    point = {name: generator.randint(-9, 9) for name in instance.names(statement)}
    expected = sum(
        evaluate(instance.write(statement.claim.polynomial, {"i:n": i, "j:n": j, "k:n": 1}), point)
        for i, j in permutations((2, 3, 4), 2)
    )
    assert evaluate(instance.write(Notation(statement).polynomial(total), {"k:n": 1}), point) == expected != 0


def test_a_sample_has_the_value_of_its_arrays():
    statement, _ = read_indexed("x_k*mean_{i,t}(A[i,t]*x_i)^2 >= 10^30 + [k==l]*x_l", ["t in 1..m"])
    generator = random.Random(0)
    for _ in range(20):
        sample = drawn(statement, SHORT_LENGTHS, generator)
        value = sample.value(normal(statement.claim.polynomial), sample.free)
        assert str(value) == str(written_out(statement, sample).value)


def test_the_cases_are_the_partitions_within_each_range():
    assert len(list(cases(["i:n", "j:n", "k:n", "s:m", "t:m"]))) == 5 * 2
