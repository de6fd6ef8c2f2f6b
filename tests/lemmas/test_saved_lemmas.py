import json
import runpy
from pathlib import Path

PROOFS = Path(__file__).parents[2] / "proofs"


def test_the_saved_lemmas_and_their_index_are_up_to_date(tmp_path):
    script = runpy.run_path(str(PROOFS / "rebuild.py"))
    script["rebuild"](tmp_path, script["LEMMAS"])
    for name in script["LEMMAS"]:
        fresh, saved = (json.loads((folder / f"{name}.json").read_bytes()) for folder in (tmp_path, PROOFS))
        assert all(fresh.get(field) == saved.get(field) for field in ("claim", "given", "where")), name
    fresh, saved = ((folder / "README.md").read_bytes().splitlines() for folder in (tmp_path, PROOFS))
    assert set(fresh) <= set(saved)
    assert {path.stem for path in PROOFS.glob("*.json")} == set(script["PROOFS"])
