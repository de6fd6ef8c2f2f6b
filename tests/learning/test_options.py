import re
from pathlib import Path

import numpy as np
import pytest

import sosproofs as sos
from sosproofs.learning.options import require_allowed

ESTIMATORS = ["TensorDictionaryLearning", "SoSDictionaryLearning", "ConvolutionalDictionaryLearning"]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_option_is_checked_by_name(name):
    for option in getattr(sos, name)(2).get_params().keys() - {"sigma", "phi"}:
        for value in ("nonsense", -1, np.nan, np.inf, np.arange(3)):
            if option == "channel_axis" and isinstance(value, int):
                continue
            model = getattr(sos, name)(2).set_params(**{option: value})
            with pytest.raises(ValueError, match=f"The '{option}' parameter of {name} must be .+ Got "):
                model.fit(np.eye(3))


def test_the_error_says_what_is_allowed():
    with pytest.raises(TypeError, match=r"must be an integer of at least 1 or None\. Got 2\.0 instead"):
        sos.TensorDictionaryLearning(2.0).fit(np.eye(3))


@pytest.mark.parametrize("seed", [None, np.int64(3), np.random.RandomState(0), np.random.default_rng(0)])
def test_numpy_values_are_allowed(seed):
    model = sos.SoSDictionaryLearning(
        np.int32(2), order=np.int64(4), refine=np.True_, transform_tolerance=np.float32(0), random_state=seed
    )
    require_allowed(model, model._options)


def test_nothing_private_is_taken_from_scikit_learn():
    private = re.compile(r"sklearn[\w.]*\._|from sklearn\S* import .*\b_|_validate_params")
    sources = Path(sos.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if private.search(path.read_text(encoding="utf-8"))] == []
