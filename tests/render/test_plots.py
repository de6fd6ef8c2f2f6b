import io
import sys

import numpy as np
import pytest
from flint import fmpq
from render import samples

import sosproofs as sos
from sosproofs.kernel.algebra import identical
from sosproofs.kernel.expression import total
from sosproofs.render import plots
from sosproofs.render.plots.blocks import gram_blocks, undivided


def drawn(figure, label):
    (line,) = (line for axes in figure.axes for line in axes.lines if line.get_label().startswith(label))
    return np.array(line.get_xydata())


def rendered(figure):
    figure.savefig(io.BytesIO(), dpi=30)
    return figure


@pytest.mark.parametrize("make", [samples.am_gm, samples.strict, samples.substituted, samples.continuity])
def test_the_blocks_add_up_to_the_proof(make):
    theorem = make()
    terms = [
        block.matrix[i, j] * a * b * block.hypotheses
        for block in gram_blocks(theorem)
        for i, a in enumerate(block.basis)
        for j, b in enumerate(block.basis)
    ]
    assert identical(total(terms), undivided(theorem).polynomial)


def test_the_gram_picture_finds_blocks_and_the_exact_rank():
    figure = rendered(plots.plot_gram(samples.am_gm()))
    assert "order 6, 3 blocks" in figure.axes[0].get_title()
    assert drawn(figure, "3 positive")[:, 1] == pytest.approx([4, 2, 2])
    assert len(drawn(figure, "3 exactly zero")) == 3


def test_the_newton_polytope_shows_the_basis_of_the_squares():
    figure = rendered(plots.plot_newton_polytope(samples.positive_denominator()))
    basis = {(0, 0), (1, 0), (0, 1), (1, 1), (2, 1), (1, 2), (2, 2), (3, 1), (1, 3)}
    assert set(map(tuple, drawn(figure, "basis"))) == basis
    assert plots.plot_newton_polytope(samples.am_gm(), ["z", "x"]).axes[0].get_xlabel() == "exponent of z"


def test_zeros_are_found_where_the_claim_is_tight():
    corners = drawn(plots.plot_claim(samples.positive_denominator()), "zeros")
    assert set(map(tuple, corners.round(4))) == {(1, 1), (1, -1), (-1, 1), (-1, -1)}
    touching = drawn(plots.plot_claim(samples.disc()), "zeros")
    assert set(map(tuple, touching.round(4))) == {(0.7071, 0.7071), (-0.7071, -0.7071)}


def test_the_window_reaches_a_distant_counterexample_and_names_stay_text():
    statement = samples.statement(r"`$\bad{` * y <= 1000000", ["y >= 0"])
    figure = rendered(plots.plot_claim(sos.Refutation(statement, {r"$\bad{": fmpq(2000), "y": fmpq(600)})))
    assert drawn(figure, "counterexample").tolist() == [[2000, 600]]
    assert figure.axes[0].get_xlim()[1] > 2000


def test_atoms_are_matched_and_their_signs_aligned():
    true = np.random.default_rng(0).normal(size=(3, 4))
    pairs = [axes for axes in rendered(plots.plot_atoms(true, -2 * true[::-1])).axes if len(axes.lines) == 2]
    assert len(pairs) == 3
    for axes in pairs:
        assert axes.lines[0].get_ydata() == pytest.approx(axes.lines[1].get_ydata())
        assert axes.get_title().endswith("Cor 1.0000")


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.plot_gram(samples.refuted()), "only a proved theorem"),
        (lambda: plots.plot_gram(samples.stengle()), "no squares"),
        (lambda: plots.plot_claim(samples.am_gm()), "two variables"),
        (lambda: plots.plot_claim(samples.disc(), ((1, 0), (0, 1))), "window"),
        (lambda: plots.plot_newton_polytope(samples.am_gm(), ["x", "w"]), "two of x, y, z"),
        (lambda: plots.plot_atoms(np.eye(3), np.eye(4)), "equally long"),
        (lambda: plots.plot_atoms(np.eye(3), np.eye(3), shape=(2, 2)), "shape"),
    ],
)
def test_bad_input_is_named(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()


def test_a_missing_matplotlib_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"\[plot\]"):
        plots.plot_gram(samples.disc())


@pytest.mark.parametrize("plot", [plots.plot_claim, plots.plot_gram, plots.plot_newton_polytope])
def test_a_wider_statement_is_refused(plot):
    with pytest.raises(ValueError, match="cannot be drawn"):
        plot(samples.wider("triangle"))


def test_filters_are_curves_or_pictures_with_their_channels():
    filters = np.random.default_rng(0).standard_normal((2, 3, 4, 5))
    assert [len(axes.lines) for axes in plots.plot_filters(filters[:, :, 0], channel_axis=0).axes] == [3, 3]
    for shown, axis, shape in (
        (filters[:, 0], None, (4, 5)),
        (filters, 0, (4, 5, 3)),
        (filters, -1, (3, 20)),
    ):
        assert plots.plot_filters(shown, axis).axes[1].images[0].get_array().shape == shape
    with pytest.raises(ValueError, match="recording or an image"):
        plots.plot_filters(filters)
