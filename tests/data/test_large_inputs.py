"""Reading in chunks, and refusing what is past the limits."""

import io
import mmap
import zipfile

import numpy as np
import pandas as pd
import pytest

import whenwhy as ww
from whenwhy.data import limits
from whenwhy.data.chunks import open_chunked
from whenwhy.data.tables import parquet

X = np.random.default_rng(0).normal(size=(30, 2, 6)).astype(np.float32)
STEPS = pd.DataFrame(
    {"id": np.repeat(np.arange(30) * 7, 6), "time": np.tile(range(6), 30)}
    | {"a": X[:, 0].ravel(), "b": X[:, 1].ravel(), "label": np.repeat([*"xyz"] * 10, 6)}
)
VALUES = STEPS.melt(["id", "time", "label"]).sort_values("id", kind="stable")
FRAMES = {
    "steps": STEPS.drop([3, 50]),
    "interleaved": STEPS.sort_values("time", kind="stable"),
    "values, one channel rare": VALUES[(VALUES.variable == "a") | (VALUES.id > 150)],
    "cases": pd.DataFrame(X[:, 0]).add_prefix("t").assign(target=np.arange(30)),
    "lists": pd.DataFrame({"a": list(X[:, 0]), "label": [*"xyz"] * 10}),
}


@pytest.mark.parametrize("layout", FRAMES)
def test_any_range_of_a_parquet_file_equals_that_of_the_whole(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(parquet, "_BATCH_BYTES", 800)
    FRAMES[layout].to_parquet(path := tmp_path / "toy.parquet", row_group_size=50, index=False)
    whole = ww.load(path)
    if layout != "interleaved":
        monkeypatch.setattr(limits, "MOST_BYTES", 1200)
    chunked = open_chunked(path)
    assert len(chunked) == 30
    for start in (0, 4, 27, 9, 9):
        part, expected = chunked[start : start + 4], whole[start : start + 4]
        np.testing.assert_equal(list(part.X), list(expected.X))
        np.testing.assert_equal([part.ids, part.y], [expected.ids, expected.y])
        assert (part.channels, part.task) == (expected.channels, expected.task)


def test_npy_stays_on_disk_whatever_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", 1000)
    np.save(path := tmp_path / "X.npy", X)
    np.save(tmp_path / "y.npy", np.arange(30) / 2)
    owner = ww.load(path).X
    while isinstance(owner, np.ndarray):
        owner = owner.base
    assert isinstance(owner, mmap.mmap)
    part = open_chunked(path, labels=tmp_path / "y.npy")[28:]
    assert (part.ids.tolist(), part.y.tolist(), part.task) == ([28, 29], [14, 14.5], "regression")
    np.testing.assert_array_equal(part.X, X[28:])


def test_an_array_with_time_in_the_middle_is_not_taken_for_channels(tmp_path):
    np.save(path := tmp_path / "X.npy", X.reshape(3, 60, 2))
    with pytest.raises(ww.WhenwhyError, match='rows="steps"'):
        ww.load(path)
    np.testing.assert_array_equal(ww.load(path, rows="steps").X[1].T, X.reshape(3, 60, 2)[1])


def test_an_array_header_that_claims_terabytes_is_refused(tmp_path):
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(tmp_path / "claim.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    with pytest.raises(ww.WhenwhyError, match="limit is 8 GiB"):
        ww.load(tmp_path / "claim.npz")


@pytest.mark.parametrize(("suffix", "writer"), [("parquet", "to_parquet"), ("xlsx", "to_excel")])
def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch, suffix, writer):
    getattr(pd.DataFrame({"a": np.zeros(2000)}), writer)(
        path := tmp_path / f"zeros.{suffix}", index=False
    )
    monkeypatch.setattr(limits, "MOST_BYTES", path.stat().st_size + 1)
    with pytest.raises(ww.WhenwhyError, match="unpacks to"):
        ww.load(path)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"time": range(10**5), "kind": np.arange(10**5) // 2}, {}, "cases take"),
        ({"time": np.arange(10**5) * 1e6}, {"every": 1}, "grid takes"),
        ({"time": range(10**5)}, {"window": 50_000, "stride": 1}, "windows take"),
    ],
)
def test_a_small_table_that_would_swell_is_refused(columns, options, message):
    with pytest.raises(ww.WhenwhyError, match=message):
        ww.load(pd.DataFrame(columns).assign(value=1.0), **options)
