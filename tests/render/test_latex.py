import re
import shutil
import subprocess
from pathlib import Path

import pytest
from flint import fmpq
from render import samples

import sosproofs as sos
from sosproofs.kernel import rules
from sosproofs.kernel.expression import ZERO, variable
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.render.typesetting import Typesetter

needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
FIXTURES = Path(__file__).parents[1] / "fixtures"
BEGIN, END = r"\begin{document}", r"\end{document}"


def huge_number():
    fact = rules.add([samples.square("x"), samples.square("1")], [1, fmpq(7**6000, 11**500)])
    return samples.theorem("x^2 >= -7^6000/11^500", fact)


def compiled(source, folder):
    (folder / "result.tex").write_text(source, encoding="ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "result.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=120)
    assert run.returncode == 0, run.stdout[-1000:]
    return run.stdout


@needs_pdflatex
def test_every_kind_of_result_compiles_and_stays_inside_the_margins(tmp_path):
    results = [make() for make in samples.ALL]
    results += map(samples.wider, samples.WIDER)
    results += [huge_number(), samples.named(["x" * 300]), sos.lemmas.holder(14, 4, 4)]
    documents = [sos.to_latex(result).removesuffix(END + "\n").partition(BEGIN) for result in results]
    assert r"\mathcal{E}_{1}" in documents[-1][2]
    log = compiled(documents[0][0] + BEGIN + "".join(body for *_, body in documents) + END, tmp_path)
    assert "Overfull" not in log


@needs_pdflatex
def test_notebook_output_can_be_pasted_into_a_paper(tmp_path):
    results = [make() for make in samples.ALL if make is not samples.named]
    body = "\n\n".join(result._repr_latex_() for result in [*results, *map(samples.wider, samples.WIDER)])
    log = compiled(rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}{BEGIN}{body}{END}", tmp_path)
    assert "Missing character" not in log


@needs_pdflatex
def test_fragments_need_only_amsmath_and_stay_inside_the_margins(tmp_path):
    results = [make() for make in samples.ALL]
    results += [*map(samples.wider, samples.WIDER), huge_number(), sos.lemmas.holder(3, 4, 4)]
    results.append(sos.check(FIXTURES / "format2" / "recovery.json"))
    body = "".join(sos.to_latex(result, fragment=True) for result in results)
    assert "command" not in body and r"\begin{align*}" in body
    log = compiled(rf"\documentclass{{article}}\usepackage{{amsmath}}{BEGIN}{body}{END}", tmp_path)
    assert "Overfull" not in log and "Missing character" not in log


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("format*/recovery*.json")), ids=lambda path: path.stem)
def test_a_recovery_guarantee_has_a_symbol_for_every_character(path):
    source = sos.to_latex(sos.check(path))
    assert "U{+}" not in source and r"{\preceq}" in source and "a${}_{{i}}$" in source


def test_nothing_is_abridged():
    digits = "".join(re.findall(r"(?<!\{)\d", sos.to_latex(huge_number()).replace("\\hangindent=0", "")))
    assert f"{fmpq(7**6000)}{11**500}" in digits
    dense = sos.to_latex(samples.dense(3, 2, digits=50))
    assert "dots" not in dense and "..." not in dense


def test_every_abbreviation_is_defined():
    steps, _, definitions = sos.to_latex(sos.lemmas.holder(14, 4, 4)).partition("abbreviations:")
    used = set(re.findall(r"\\mathcal\{E\}_\{(\d+)\}", steps + definitions))
    assert used and used == set(re.findall(r"\$\\mathcal\{E\}_\{(\d+)\} =", definitions))


def test_names_stay_text_and_stay_distinct():
    typesetter = Typesetter(is_printed=True)
    spellings = [typesetter.name(name) for name in samples.AWKWARD_NAMES]
    assert len(set(spellings)) == len(spellings)
    assert not any(r"\input" in spelling or "^" in spelling for spelling in spellings)
    assert [typesetter.name(name) for name in ("y12", "sigma_k", "u[1, 2]")] == [
        "y_{12}",
        r"{\sigma}_{k}",
        "u_{1,2}",
    ]


@pytest.mark.parametrize("export", [sos.to_latex, sos.to_lean])
def test_an_exponentially_long_statement_is_refused(export):
    doubled = variable("x") + 1
    for _ in range(60):
        doubled = doubled + doubled
    fact = rules.square(doubled)
    theorem = sos.Theorem(Statement(Relation(fact.polynomial, ">=", ZERO)), fact)
    assert len(repr(theorem)) < 2000
    with pytest.raises(sos.TooLarge, match="characters"):
        export(theorem)
