import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from aeon.datasets import save_to_ts_file
from writers import WRITERS

import whenwhy as ww
from whenwhy.data import limits

HEADER = (
    "# a comment\n@problemName toy\n@equalLength true\n@classLabel true Walking Run 1 10\n@data\n"
)
TABLE = "1\t0.5\t-1.5\t2\n-1\t3\t4.25\t5\n"


@pytest.fixture
def load(load):
    return lambda text, name="toy.ts": load(text, name)


def test_ts_keeps_labels_as_written_and_values_exact(load):
    data = load(HEADER + "-1.5,2.5e-3,?:1,2,3:Walking\n\n4,5,6:7,8,9:run\n\n")
    np.testing.assert_array_equal(data.X[0], [[-1.5, 2.5e-3, np.nan], [1, 2, 3]])
    assert data.y.tolist() == ["Walking", "Run"]
    assert (data.task, data.name, data.X.shape) == ("classification", "toy", (2, 2, 3))


def test_ts_channels_with_times_of_their_own(load):
    data = load("@timeStamps True\n@data\n(0,1),(5,2):(3,7)\n")
    np.testing.assert_array_equal(data.X[0], [[1, np.nan, 2], [np.nan, 7, np.nan]])
    assert data.times[0].tolist() == [0, 3, 5]


@pytest.mark.parametrize(
    ("y", "task"), [(None, None), (["sit down", "a,b"], "classification"), ([4.5, 7], "regression")]
)
def test_ts_as_aeon_writes_it(tmp_path, y, task):
    X = [np.array([[1, np.nan, 3], [4, 5, 6]]), np.array([[7.0], [8]])]
    save_to_ts_file(X, y and np.array(y), path=tmp_path, label_type=task)
    data = ww.load(tmp_path / "data.ts")
    np.testing.assert_equal([data.X, data.y, data.task], [X, y, task])


def test_ts_targets_are_quantities_even_if_whole(load):
    data = load("@TARGETLABEL true\n@classLabel true 4 7\n@DATA\n1,2,3:4\n5,6:7\n")
    assert (data.task, data.y.tolist()) == ("regression", [4.0, 7.0])


def test_ts_is_read_in_batches_and_still_names_the_line(load, monkeypatch):
    monkeypatch.setattr("whenwhy.data.formats.text._BATCH_CHARACTERS", 10)
    lines = "".join(f"{n},1:2,3:Run\n" for n in range(7))
    assert load(HEADER + lines).X[:, 0, 0].tolist() == [*range(7)]
    with pytest.raises(ww.WhenwhyError, match="line 11 has 'x'"):
        load(HEADER + lines.replace("5,", "x,"))


def test_a_ts_file_cut_anywhere_inside_a_line_is_refused(load):
    whole = HEADER + "1.5,2,3:4,5,6:Run\n7,8,9:1,1,3:Walking\n1,1,1:2,2,2:10\n"
    for end in range(1, len(whole) - 1):
        if "\n" not in whole[end - 1 : end + 1] or end <= len(HEADER):
            with pytest.raises(ww.WhenwhyError, match=r"toy\.ts"):
                load(whole[:end])


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("", "toy.ts", "empty"),
        ("\n\n", "toy.tsv", "no data"),
        (HEADER + "1,two,3:Run\n", "toy.ts", "line 6 has 'two'"),
        (HEADER + "1,2,3:Swim\n", "toy.ts", "'Swim'.*Walking, Run"),
        (HEADER + "1,2,3:Run\n1,2:Run\n", "toy.ts", "line 7 has 2 steps, not 3"),
        ("@timestamps true\n@data\n(0,1)\n(2024-01-01,1)\n", "toy.ts", "mixes dates"),
        ("@timestamps true\n@data\n(NaT,1)\n", "toy.ts", "times on line 3"),
        ("@data\n\f\n", "toy.ts", "no case follows"),
        (TABLE + "1\t2\n", "toy.tsv", "line 3 .* has 2 cell"),
        (TABLE + "1\t2\tx\t3\n", "toy.tsv", "line 3 has 'x'"),
        ("1\ta\tb\tc\n" + TABLE, "toy.tsv", "line 1 has 'a'"),
        (TABLE + "\t2\t1\t3\n", "toy.tsv", "line 3 has no label"),
        (TABLE, "toy.ts", "no @data"),
        (TABLE, "toy.npz", "not an .npz"),
        (TABLE, "toy.wav", "reads .csv"),
    ],
)
def test_bad_files_name_the_cause(load, text, name, message):
    with pytest.raises(ww.WhenwhyError, match=message):
        load(text, name)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n") + "\t\t\t\r\n",
        TABLE.replace("\t", ";").replace(".", ","),
        "My export\n\nlabel\tt0\tt1\tt2\n" + TABLE,
        "label,0,1,2\n" + TABLE.replace("\t", ","),
        "  1.0e+00  0.5 -1.5 2\n -1.0e+00 3 4.25 5\n",
    ],
)
def test_a_ucr_table_reads_alike_however_it_was_saved(load, text):
    data = load(text, "toy.TSV")
    assert data.X[:, 0].tolist() == [[0.5, -1.5, 2], [3, 4.25, 5]]
    assert data.y.tolist() == ["1", "-1"]


def test_ucr_padding_is_dropped_and_gaps_are_kept(load):
    data = load("0.5\t1\tNaN\t3\n1.5\t4\t5\tNaN\n", "toy.tsv")
    np.testing.assert_equal(data.X, [[[1, np.nan, 3]], [[4, 5]]])
    assert data.task == "regression"


def test_npz_splits_and_ids(tmp_path):
    X = np.arange(24.0).reshape(4, 2, 3)
    path = tmp_path / "both.npz"
    np.savez(path, X_train=X, y_train=[*"abab"], X_test=-X[:1], ids_test=["p7"], units=["V", "A"])
    test = ww.load(path, split="TEST")
    assert (test.y, test.ids.tolist(), test.units) == (None, ["p7"], ("V", "A"))
    np.testing.assert_array_equal(ww.load(path, split="train").X, X)
    with pytest.raises(ww.WhenwhyError, match="both splits"):
        ww.load(path)


def test_npz_never_unpickles(tmp_path):
    np.savez(tmp_path / "objects.npz", X=np.array([{}], dtype=object))
    with pytest.raises(ww.WhenwhyError, match="object arrays"):
        ww.load(tmp_path / "objects.npz")


def test_npz_text_that_is_no_text_is_refused(tmp_path):
    np.savez(tmp_path / "toy.npz", X=np.ones(3), channels=np.array([2**31], "u4").view("U1"))
    with pytest.raises(ww.WhenwhyError, match="UnicodeDecodeError"):
        ww.load(tmp_path / "toy.npz")


def test_an_archive_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", 1000)
    np.savez_compressed(tmp_path / "large.npz", X=np.zeros((100, 100)))
    with pytest.raises(ww.WhenwhyError, match="limit"):
        ww.load(tmp_path / "large.npz")


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".xlsx", ".parquet"])
def test_a_damaged_binary_file_is_read_or_refused(tmp_path, suffix):
    rng, refused = np.random.default_rng(0), 0
    content = WRITERS[suffix](rng)[0]
    for turn in range(12):
        damaged = bytearray(content)
        damaged[rng.integers(128) if suffix == ".npy" else -rng.integers(1, 400)] ^= 255
        (path := tmp_path / f"{turn}{suffix}").write_bytes(damaged)
        try:
            ww.load(path)
        except ww.WhenwhyError:
            refused += 1
    assert refused


def test_a_parquet_footer_at_which_arrow_would_abort_is_refused(tmp_path):
    pq.write_table(pa.table({"a": [1.0, 3.0, 2.0]}), path := tmp_path / "toy.parquet")
    # The column is declared required, and keeps the counts of an optional one.
    path.write_bytes(path.read_bytes().replace(b"\x25\x02\x18\x01a", b"\x25\x00\x18\x01a"))
    with pytest.raises(ww.WhenwhyError, match="not a Parquet file"):
        ww.load(path)
