import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from toys import planted

import whenwhy as ww
from whenwhy.errors import check_choice
from whenwhy.storage import write_whole


def test_import_and_help_load_no_heavy_library():
    code = """
import sys, whenwhy.cli
sys.argv = ["whenwhy", "--help"]
try:
    whenwhy.cli.main()
except SystemExit:
    print(sorted({"torch", "aeon", "sklearn", "matplotlib", "numpy"} & set(sys.modules)))
"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "explain" in printed and printed.endswith("[]\n")


def test_an_interrupted_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def interrupt(self, target):
        raise KeyboardInterrupt

    path = write_whole(tmp_path / "report.html", b"old")
    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_whole(path, b"new")
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_dataset_reads_back_whole(tmp_path):
    times = [np.datetime64("2024-01-01") + np.arange(n) for n in (3, 2)]
    data = ww.Dataset([[1, 2, 3], [4, 5]], ["a", "é"], ids=["x", "y"], units=["mV"], times=times)
    again = ww.read(data.save(tmp_path / "data.ww"))
    np.testing.assert_equal(again.to_state(), data.to_state())


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"version": 99, "root": None}, "newer whenwhy"),
        ({"version": 1, "root": {"kind": "Popen", "state": {"dict": []}}}, "does not know"),
        ({"version": 1, "root": {"kind": "Dataset", "state": {"dict": []}}}, "damaged"),
    ],
)
def test_a_file_cannot_name_its_own_classes(header, message, tmp_path):
    safetensors.numpy.save_file({}, tmp_path / "odd.ww", {"whenwhy": json.dumps(header)})
    with pytest.raises(ww.WhenwhyError, match=message):
        ww.read(tmp_path / "odd.ww")


def test_a_cut_file_is_refused(tmp_path):
    path = planted().save(tmp_path / "data.ww")
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(ww.WhenwhyError, match="cut off"):
        ww.read(path)


def test_a_choice_may_be_a_numpy_scalar_but_not_another_type():
    check_choice("words", np.str_("sax"), ["sax", "sfa"])
    check_choice("online", np.True_, [True, False])
    with pytest.raises(ww.WhenwhyError, match="Unknown online 1"):
        check_choice("online", 1, [True, False])
