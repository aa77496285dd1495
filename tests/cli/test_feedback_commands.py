import numpy as np
import pytest
import torch
from toys import cnn, planted

import whenwhy as ww
from whenwhy.data.feedback import Feedback, FeedbackStore


@pytest.fixture
def said(run):
    """On the test split of `both.npz`, one mark and one corrected label."""
    store, test = FeedbackStore("said.sqlite", create=True), planted(6, seed=1)
    store.save(test[1], Feedback(marks=(ww.Mark(0, 9, matters=False),)))
    store.save(test[2], Feedback(label="bump"))
    store.save(test[3], Feedback(comment="This teaches nothing."))
    return test


def test_a_copy_learns_the_correction_and_is_tested_on_the_other_cases(run, said, tmp_path):
    assert run("train both.npz --model mlp --epochs 5")[0] == 0
    before = (tmp_path / "model.ww").read_bytes()
    status, text = run("train both.npz --model model.ww --feedback said.sqlite --epochs 25")
    assert status == 0 and "feedback on 2 cases" in text and text.count("of 4 test cases") == 2
    assert [ww.read(name).predict(said[2])[0] for name in ("model.ww", "tuned.ww")] == [
        "flat",
        "bump",
    ]
    assert (tmp_path / "model.ww").read_bytes() == before
    assert len(ww.read("tuned.ww").trained_on_) == 22


def test_a_users_torch_file_gives_a_torch_file(run, said):
    torch.save(cnn(outputs=2), "own.pt")
    command = "train both.npz --model own.pt --trust --classes flat,bump --feedback said.sqlite"
    assert run(f"{command} --epochs 1")[0] == 0
    own, tuned = (ww.load_model(name, trust=True)[0].weight for name in ("own.pt", "tuned.pt"))
    assert not np.allclose(own.detach(), tuned.detach())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train both.npz --feedback typo.sqlite", "no feedback file"),
        ("train both.npz --feedback said.sqlite --model model.pkl --trust", "Only a torch"),
        ("train one.tsv --feedback said.sqlite --model model.pkl --trust", "for any case"),
        ("train both.npz --feedback said.sqlite -o said.sqlite", "one of the inputs"),
        ("serve both.npz --feedback one.tsv", "not a database"),
        ("serve both.npz --method lasts", "gives no maps"),
    ],
)
def test_bad_input_exits_2_before_any_training(run, said, command, message):
    status, text = run(command)
    assert status == 2 and message in text and "No model was given" not in text


def test_serve_prints_its_address_and_stops_at_ctrl_c(run, monkeypatch, tmp_path):
    server = pytest.importorskip("whenwhy.app.server")

    def interrupt(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(server.Server, "wait", interrupt)
    status, text = run("serve both.npz --model model.pkl --trust --method occlusion")
    assert status == 0 and "Open http://127.0.0.1:" in text and "?token=" in text
    assert (tmp_path / "feedback.sqlite").exists()
