import copy
import tracemalloc

import numpy as np
import pytest

from sosproofs import TensorDictionaryLearning
from sosproofs.learning import make_planted, matched_correlations
from sosproofs.tensors import cumulant_tensor

# Skewed codes take the longer way, through differences of samples.
PLANTED = make_planted(6, 9, 34_000, values="nonnegative", snr=30, random_state=0)


def fit(samples):
    return TensorDictionaryLearning(9, random_state=0).fit(samples)


@pytest.fixture(scope="module")
def in_memory():
    model = fit(PLANTED.samples)
    assert matched_correlations(PLANTED.atoms, model.components_).min() > 0.99
    return model


def mapped(path, samples):
    np.save(path, samples)
    return np.load(path, mmap_mode="r")


def test_a_mapped_file_gives_the_same_atoms(tmp_path, in_memory):
    model = fit(mapped(tmp_path / "y.npy", PLANTED.samples))
    np.testing.assert_array_equal(model.components_, in_memory.components_)


def test_a_mapped_file_is_never_loaded(tmp_path):
    samples = mapped(tmp_path / "y.npy", np.tile((1000 * PLANTED.samples).astype(np.int16), (31, 1)))
    tracemalloc.start()
    try:
        fit(samples)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < samples.size * 8 / 3


def test_two_dask_workers_give_the_same_atoms(tmp_path, in_memory):
    array = pytest.importorskip("dask.array")
    distributed = pytest.importorskip("dask.distributed")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
        local_directory=tmp_path,
    )
    with cluster, distributed.Client(cluster) as client:
        samples = array.from_array(PLANTED.samples, chunks=(12_000, 4))
        model = fit(samples)
        np.testing.assert_allclose(model.components_, in_memory.components_, atol=1e-6)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        np.testing.assert_allclose(
            cumulant_tensor(samples, 4), cumulant_tensor(PLANTED.samples, 4), atol=1e-12
        )

        codes = in_memory.transform(samples[:2000])
        assert isinstance(codes, array.Array)
        np.testing.assert_allclose(codes.compute(), in_memory.transform(PLANTED.samples[:2000]), atol=1e-9)

        samples[20_001, 5] = np.nan
        with pytest.raises(ValueError, match="NaN at row 20001, column 5"):
            fit(samples)


def test_masks_count_in_dask_chunks(in_memory):
    array = pytest.importorskip("dask.array")
    masked = np.ma.masked_array(PLANTED.samples[:3000])
    masked[2500, 4] = np.ma.masked
    chunked = array.from_array(masked, chunks=(1000, 3))
    for read in (
        fit,
        lambda rows: np.asarray(in_memory.transform(rows)),
        lambda rows: cumulant_tensor(rows, 4),
    ):
        for rows in (masked, chunked):
            with pytest.raises(ValueError, match="NaN at row 2500, column 4"):
                read(rows)


def test_lazy_codes_outlast_a_refit(in_memory):
    array = pytest.importorskip("dask.array")
    model, rows = copy.deepcopy(in_memory), array.from_array(PLANTED.samples[:500], chunks=200)
    lazy = model.transform(rows)
    model.set_params(transform_n_nonzero_coefs=1).fit(PLANTED.samples[:5000, ::-1])
    np.testing.assert_allclose(lazy.compute(), in_memory.transform(rows).compute(), atol=1e-9)
