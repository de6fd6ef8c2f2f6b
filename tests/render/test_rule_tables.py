import pytest

from sosproofs.checker.formula_files import RULES
from sosproofs.kernel.indexed.rules import NAMES
from sosproofs.render.indexed import narrator
from sosproofs.render.lean.derivation import STEPS
from sosproofs.render.lean.indexed import derivation
from sosproofs.render.prose import REASONS
from sosproofs.results.certificate.squares import EXPANSIONS


@pytest.mark.parametrize("table", [EXPANSIONS, REASONS, STEPS], ids=["squares", "prose", "lean"])
def test_each_renderer_knows_exactly_the_kernels_rules(table):
    assert table.keys() == RULES.keys()


@pytest.mark.parametrize("table", [narrator.REASONS, derivation.STEPS], ids=["prose", "lean"])
def test_each_renderer_knows_exactly_the_rules_for_all_sizes(table):
    assert table.keys() == NAMES
