"""Recovery files, on examples in the plane that were worked by hand. The fixtures pin every sentence."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from sosproofs.checker.files import verify
from sosproofs.checker.recovery import CertifiedRecovery
from sosproofs.kernel.errors import InvalidProof

OLD, SIGNED = "format1/recovery", "format2/recovery"
NONNEGATIVE, MOMENT = "format2/recovery-nonnegative", "format2/recovery-moment"
CONDITION = "if no true atom has negative kurtosis, "


def load(name):
    return json.loads((Path(__file__).parents[1] / "fixtures" / f"{name}.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("name", "covered"),
    [
        (OLD, CONDITION + "every true atom of strength at least 0.8 has"),
        (NONNEGATIVE, CONDITION + "every true atom of strength at least 0.8 has"),
        (MOMENT, "every true atom of strength at least 0.8 has"),
        (SIGNED, "every true atom of visible strength at least 0.8 has"),
    ],
)
def test_a_file_says_which_atoms_it_covers_and_is_written_back_as_it_was(name, covered):
    document = load(name)
    found = verify(document)
    assert found.claim.startswith(covered) and found.claim.endswith("one to one if there are 2 such atoms")
    assert ("an unrecorded confidence" if name == OLD else "confidence of 99%") in found.premise.text
    assert {"format": found.premise.format, "kind": "recovery", **found.encoded()} == document


def test_without_counters_no_matching_is_claimed():
    document = load(SIGNED)
    found = verify(document | {"counters": [], "claim": document["claim"].partition(", and")[0]})
    assert not found.one_to_one and found.claim.endswith("2 learned atoms")


def test_a_factor_is_read_and_used():
    document = load(SIGNED)
    document["cover"]["factor"] = [["0"], ["0", "0"], ["0", "0", "0"]]
    assert verify(document).encoded()["cover"] == document["cover"]
    document["cover"]["factor"][0] = ["1"]
    with pytest.raises(InvalidProof, match="dominant"):
        verify(document)


@pytest.mark.parametrize(
    ("name", "changes", "complaint"),
    [
        (SIGNED, {"claim": load(OLD)["claim"].replace("1/31", "1/90")}, '"claim" is not'),
        (SIGNED, {"counters": []}, '"claim" is not'),
        (NONNEGATIVE, {"claim": load(MOMENT)["claim"]}, '"claim" is not'),
        (MOMENT, {"assumption": load(OLD)["assumption"]}, '"assumption" is not'),
        (SIGNED, {"confidence": "99.9"}, '"assumption" is not'),
        (SIGNED, {"confidence": "100"}, "below 100"),
        (SIGNED, {"relative": "0.2"}, '"assumption" is not'),
        (SIGNED, {"relative": "-0.1"}, '"relative" must be decimal'),
        (SIGNED, {"confidence": "99%"}, '"confidence" must be decimal'),
        (SIGNED, {"strength": 0.8}, '"strength" must be'),
        (SIGNED, {"relative": None}, '"relative" must be'),
        (SIGNED, {"variant": "moment"}, "needs the cumulant"),
        (MOMENT, {"variant": "nice"}, "the variant must"),
        (SIGNED, {"moments": [["2"], ["0", "0"], ["0", "0", "-1"]]}, "C − CHC"),
        (SIGNED, {"inverse": {}}, "the inverse: "),
        (SIGNED, {"cover": load(SIGNED)["cover"] | {"remark": "0"}}, "the cover: "),
        (SIGNED, {"counters": [c | {"factor": []} for c in load(SIGNED)["counters"]]}, "counter 0: "),
        (SIGNED, {"format": 1}, "not part of the format"),
        (OLD, {"relative": "0.1"}, "not part of the format"),
        (OLD, {"format": 2}, "confidence"),
        (SIGNED, {"format": 3}, r"newer format \(3\) than 2"),
    ],
)
def test_each_field_is_held_to_the_evidence(name, changes, complaint):
    with pytest.raises(InvalidProof, match=complaint):
        verify(load(name) | changes)


def test_caps_found_under_one_assumption_do_not_serve_another():
    found = verify(load(SIGNED))
    for changes in ({"relative": None}, {"strength": "0.1"}):
        with pytest.raises(InvalidProof, match="another assumption"):
            CertifiedRecovery(replace(found.premise, **changes), found.certificate)
