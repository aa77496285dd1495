"""ARFF, TSF and archive names. Nothing here reaches the network."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from aeon import datasets

import whenwhy as ww

BUNDLED = Path(datasets.__file__).parent / "data"
ARFF = """% note
@RELATION r
@attribute 'the class' {'a b',c}
@attribute s1 real
@attribute s2 real
@data
"""


@pytest.mark.parametrize("name", ["GunPoint", "BasicMotions"])
def test_arff_agrees_with_aeon(name):
    data = ww.load(path := BUNDLED / name / f"{name}_TRAIN.arff")
    X, y = datasets.load_from_arff_file(path)
    np.testing.assert_equal([data.X, data.y], [X, y])


def test_arff_finds_its_label_by_type_and_drops_padding(load):
    data = load(ARFF + "'a b',?,2\n% note\nc,3,?\n", "toy.arff")
    np.testing.assert_equal(data.X, [[[np.nan, 2]], [[3]]])
    assert data.y.tolist() == ["a b", "c"]
    with pytest.raises(ww.WhenwhyError, match="line 7 has 2 values, not 3"):
        load(ARFF + "c,1", "toy.arff")


def test_arff_as_weka_writes_test_files_and_sparse_rows(load):
    assert load(ARFF + "?,1,2\n?,3,4\n", "toy.arff").y is None
    data = load(ARFF + "{}\n{0 c, 2 7}, {0.5}\n", "toy.arff")
    assert (data.X.tolist(), data.y.tolist()) == ([[[0, 0]], [[0, 7]]], ["a b", "c"])
    assert "weights" in data.notes[0]
    for line in ("{3 1}", "{1}", "{1 2", "{-1 2}"):
        with pytest.raises(ww.WhenwhyError, match="line 7 is not"):
            load(ARFF + line, "toy.arff")


def test_arff_with_a_class_of_text_or_without_its_quotation_marks(load):
    for declared in ("class string", "class {a b,c}"):
        header = ARFF.replace("'the class' {'a b',c}", declared)
        assert load(header + "a b,1,2\nc,,4\n", "toy.arff").y.tolist() == ["a b", "c"]


def test_a_class_of_several_words_may_differ_in_letter_case(load):
    header = ARFF.replace("{'a b',c}", "{A B,c}")
    assert load(header + "a b,1,2\nA B,3,4\n", "toy.arff").y.tolist() == ["a b", "a b"]


def test_arff_with_a_numbered_target_beside_its_relation(load):
    header = "@attribute x relational\n@attribute t1 real\n@end x\n@attribute pm10 real\n@data\n"
    data = load(header + "'1\\n2',0.5\n", "toy.arff")
    assert (data.X.tolist(), data.y.tolist()) == ([[[1], [2]]], [0.5])


def test_arff_with_dates_has_a_row_for_each_moment(load):
    header = "@attribute sold numeric\n@attribute Date date 'yyyy-MM-dd HH:mm'\n@data\n"
    data = load(header + "112,'1949-01-01 06:00'\n?,'1949-02-01 06:00'\n", "toy.arff")
    np.testing.assert_equal(data.X, [[[112, np.nan]]])
    assert data.times[0][1] == np.datetime64("1949-02-01T06:00")


def test_tsf_series_in_groups_get_ids_of_their_own_and_no_name_is_garbled(tmp_path):
    data = ww.load(BUNDLED / "UnitTest" / "UnitTest_Tsf_Loader_hierarchical.tsf")
    assert data.ids.tolist() == ["G1/T1", "G1/T2", "G2/T3"]
    (path := tmp_path / "toy.tsf").write_text("# é\n@attribute n string\n@data\né:1\n", "cp1252")
    with pytest.raises(ww.WhenwhyError, match="UTF-8"):
        ww.load(path)


def test_tsf_agrees_with_aeon():
    data = ww.load("m1_yearly_dataset")
    table, _ = datasets.load_from_tsf_file(BUNDLED / data.name / f"{data.name}.tsf")
    assert data.ids.tolist() == table["series_name"].tolist()
    assert [x[0].tolist() for x in data.X] == [list(values) for values in table["series_value"]]
    assert data.times[0][2] == np.datetime64("1974-01-01")


def test_a_bundled_name_keeps_its_labels_as_written():
    data = ww.load("BasicMotions", split="TEST")
    np.testing.assert_array_equal(data.X, datasets.load_basic_motions(split="test")[0])
    assert "Walking" in data.y


class Download(io.BytesIO):
    status = 200


@pytest.fixture
def served(tmp_path, monkeypatch):
    """What aeon's own loader gets for each request in turn, in place of the network."""
    replies = []

    def urlopen(*_, **__):
        if isinstance(reply := replies.pop(0), Exception):
            raise reply
        return Download(reply)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(datasets._data_loaders, "urlopen", urlopen)
    return replies


def test_a_name_is_downloaded_once_and_a_broken_download_leaves_nothing(served):
    names = ["ECG200_TRAIN.ts", "ECG200_TEST.ts"]
    record = json.dumps({"files": [{"key": n, "links": {"self": f"file:{n}"}} for n in names]})
    train, test = (b"@classLabel true a b\n@data\n1,2:a\n" + n * b"3,4:b\n" for n in (1, 2))
    served += [record.encode(), train, OSError("no route"), record.encode(), train, test]
    with pytest.raises(ww.WhenwhyError, match=r"download failed.*no route"):
        ww.load("ECG200", split="train")
    assert [len(ww.load("ECG200", split=split)) for split in ("train", "test")] == [2, 3]
    with pytest.raises(ww.WhenwhyError, match=r"no such file.*Did you mean 'ECG200'"):
        ww.load("ECG2OO0", split="train")


def test_a_forecasting_set_is_downloaded_and_unpacked(served):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("us_births_dataset.tsf", "@attribute name string\n@data\nT1:1,2,3\n")
    served += [b"", packed.getvalue()]
    assert ww.load("us_births_dataset").X.tolist() == [[[1, 2, 3]]]
