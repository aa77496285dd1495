import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toys import planted

from whenwhy.cli import batch_options

MODEL = """
import os, time
import numpy as np

def scores(X):
    while os.environ.get("HANG") and os.path.exists("out/part-000001.csv"):
        time.sleep(1)
    return np.stack([X[:, 0, 20:28].mean(axis=1), X[:, 0].std(axis=1)], axis=1)
"""


def test_a_killed_command_goes_on_in_another_process(run):
    Path("slow_model.py").write_text(MODEL)
    np.save("many.npy", planted(20).X)
    command = "explain both.npz --test many.npy --model slow_model:scores --method lime"
    command += " --format csv --chunk 4 --folder"
    first = subprocess.Popen(
        [sys.executable, "-m", "whenwhy", *command.split(), "out"], env=os.environ | {"HANG": "1"}
    )
    while not Path("out/part-000001.csv").exists() and first.poll() is None:
        time.sleep(0.02)
    first.kill()
    first.wait()
    assert run(f"{command} out") == (
        0,
        "out holds the explanations of 20 cases in 5 files, 2 of them from an earlier run.\n",
    )
    run(f"{command} whole")
    for part in Path("whole").glob("part-*"):
        assert part.read_bytes() == Path("out", part.name).read_bytes()


def test_a_large_file_is_its_own_sampled_background(run, monkeypatch):
    monkeypatch.setattr(batch_options, "_MOST_BACKGROUND_CELLS", 48 * 64)
    np.save("many.npy", planted(70).X)
    status, text = run("explain many.npy --model model.pkl --trust --method occlusion --folder out")
    assert status == 0 and "The background is 64 of the 70 cases" in text
    assert pd.read_parquet("out")["case"].nunique() == 70


def test_chosen_cases_go_out_as_one_table(run):
    command = "explain both.npz --model model.pkl --trust --method occlusion --cases 4,1"
    assert run(f"{command} --export maps.csv")[0] == 0
    assert pd.read_csv("maps.csv")["case"].unique().tolist() == [4, 1]
    assert not Path("report.html").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--folder out", "needs --model"),
        ("--folder out --model FCN", "already trained"),
        ("--chunk 5", "goes with --folder"),
        ("--n-jobs 2", "goes with --folder or --export"),
        ("--folder out --cases 1", "every case"),
        ("--export a.csv --method lime --method lrp", "one --method"),
        ("--export a.xlsx", "End it in .csv"),
        ("--model model.pkl --trust --device cuda", "networks only"),
    ],
)
def test_options_that_do_not_go_together(run, options, message):
    status, text = run(f"explain both.npz {options}")
    assert status == 2 and message in text
