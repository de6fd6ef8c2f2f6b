import errno
import os
import stat

import pytest

from sosproofs.kernel import rules
from sosproofs.kernel.expression import ZERO, variable
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.results.base import Undecided
from sosproofs.results.theorem import Theorem
from sosproofs.storage import write_atomically

FACT = rules.square(variable("x"))
STATEMENT = Statement(Relation(FACT.polynomial, ">=", ZERO))


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "proof.json"
    path.write_text("old")
    return path


def is_whole(path):
    return path.read_text() == "old" and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("call", ["fsync", "replace"])
@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failed_or_interrupted_save_leaves_the_old_file(old, monkeypatch, call, failure):
    def fail(*_):
        raise failure

    monkeypatch.setattr(os, call, fail)
    with pytest.raises(type(failure)):
        Theorem(STATEMENT, FACT).save(old)
    assert is_whole(old)


def test_nothing_to_save_leaves_the_old_file(old):
    with pytest.raises(ValueError, match="no evidence"):
        Undecided(STATEMENT, "out of time").save(old)
    with pytest.raises(UnicodeError):
        write_atomically(old, "\ud800")
    assert is_whole(old)


def test_a_read_only_file_is_not_replaced(old, monkeypatch):
    # The superuser may write to any file, so the answer is given here.
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(PermissionError, match=r"proof\.json"):
        write_atomically(old, "new")
    assert is_whole(old)


@pytest.mark.parametrize("name", ["missing/proof.json", "proof.json/inner.json", "."])
def test_an_error_names_the_path_that_was_asked_for(old, name):
    with pytest.raises(OSError) as caught:
        write_atomically(old.parent / name, "new")
    assert caught.value.filename == str(old.parent / name)
    assert is_whole(old)


def test_permissions_and_links_survive(old):
    old.chmod(0o600)
    link = old.with_name("link.json")
    link.symlink_to(old)
    write_atomically(link, "σ\n")
    assert link.is_symlink() and old.read_bytes() == "σ\n".encode()
    assert stat.S_IMODE(old.stat().st_mode) == 0o600


def test_a_pipe_is_written_to():
    reading, writing = os.pipe()
    with open(reading) as source, open(writing, "w"):
        write_atomically(f"/dev/fd/{writing}", "text")
        assert source.read(4) == "text"


@pytest.mark.parametrize("through_link", [False, True])
def test_a_save_to_an_open_descriptor_continues_where_it_stands(old, through_link):
    with old.open("a") as log:
        path, link = f"/dev/fd/{log.fileno()}", old.with_name("link")
        link.symlink_to(path)
        Theorem(STATEMENT, FACT).save(link if through_link else path)
        log.write("end")
    assert old.read_text().startswith("old{") and old.read_text().endswith("}\nend")


def test_a_descriptor_that_is_open_for_reading_is_not_replaced(old):
    with old.open() as source, pytest.raises(OSError, match="/dev/fd/"):
        write_atomically(f"/dev/fd/{source.fileno()}", "new")
    assert is_whole(old)
