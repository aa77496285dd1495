import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from toys import noise, planted

import whenwhy as ww
from whenwhy.data.feedback import Feedback, FeedbackStore, with_feedback


@pytest.fixture
def store(tmp_path):
    return FeedbackStore(tmp_path / "what?#.sqlite", create=True)


def test_the_latest_word_comes_back_as_marks_and_labels_whatever_the_order(store):
    data, mark = planted(4), ww.Mark(np.int64(3), 9, channel=0, matters=False)
    store.save(data[1], Feedback(label="flat", marks=(ww.Mark(0, 2),)))
    said = Feedback("bump", False, "a longer label", 0, "'); DROP TABLE feedback; --", (mark,))
    store.save(data[1], said)
    store.save(data[2], Feedback(label="BUMP"))
    assert store.about(data[1]) == said and store.about(data[0]) == Feedback()
    back = with_feedback(with_feedback(data[::-1], store.path), store.path)
    assert back.marks == [[], [], [mark], []]
    assert back.y.tolist() == ["bump", "bump", "a longer label", "flat"]


def test_another_split_with_the_same_ids_is_left_alone(store):
    store.save(planted(4)[1], Feedback(label="flat", marks=(ww.Mark(0, 2),)))
    other = with_feedback(planted(4, seed=1), store.path)
    assert not any(other.marks) and other.y[1] == "bump"


def test_a_forecasts_value_is_corrected_at_its_own_output(store):
    data = ww.Dataset(noise(2, 1, 5), np.full((2, 3), 0.5))
    store.save(data[1], Feedback(agrees=np.False_, label=7.5, output=np.int64(2)))
    assert store.about(data[1]).agrees is False
    assert with_feedback(data, store.path).y.tolist() == [[0.5] * 3, [0.5, 0.5, 7.5]]
    assert (data.y == 0.5).all()


def test_what_was_saved_survives_a_kill(store):
    code = """
import sys, whenwhy as ww
from whenwhy.data.feedback import *
store = FeedbackStore(sys.argv[1])
for turn in range(10**6):
    store.save(ww.Dataset([[turn]]), Feedback(comment="x" * 5000))
    print(turn, flush=True)
"""
    with subprocess.Popen(
        [sys.executable, "-c", code, store.path], stdout=subprocess.PIPE
    ) as child:
        confirmed = [int(child.stdout.readline()) for _ in range(20)]
        child.kill()
    assert all(len(store.about(ww.Dataset([[turn]])).comment) == 5000 for turn in confirmed)


@pytest.mark.parametrize(
    ("change", "message"),
    [("PRAGMA user_version = 99", "newer whenwhy"), ("PRAGMA application_id = 7", "not a whenwhy")],
)
def test_a_database_that_is_not_ours_to_change_is_refused(store, change, message):
    with closing(sqlite3.connect(store.path)) as database:
        database.execute(change)
    before = store.path.read_bytes()
    with pytest.raises(ww.WhenwhyError, match=message):
        FeedbackStore(store.path, create=True)
    assert store.path.read_bytes() == before


def test_a_damaged_row_is_refused(store):
    store.save(planted(2)[0], Feedback())
    with closing(sqlite3.connect(store.path)) as database, database:
        database.execute("UPDATE feedback SET marks = '[1]'")
    with pytest.raises(ww.WhenwhyError, match="Cannot use the feedback file"):
        store.latest()


def test_other_files_are_refused_and_unharmed(tmp_path):
    (tmp_path / "data.csv").write_text("a,b\n1,2\n")
    with pytest.raises(ww.WhenwhyError, match="not a database"):
        FeedbackStore(tmp_path / "data.csv", create=True)
    with pytest.raises(ww.WhenwhyError, match="no feedback file"):
        with_feedback(planted(2), tmp_path / "typo.sqlite")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a,b\n1,2\n"]
