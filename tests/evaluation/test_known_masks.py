import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score
from toys import BUMP, bump_model, noise, planted

import whenwhy as ww
from whenwhy.data.marks import marked_cells
from whenwhy.data.synthetic import BOXES, PROCESSES
from whenwhy.evaluation.localisation import aup, auprc, aur


def masks(data):
    return np.array([marked_cells(marks, data.X[0].shape, True) for marks in data.marks])


def test_scores_against_their_definitions():
    sizes, truth = np.abs(noise(3, 40)).round(1).astype(float), noise(3, 40, seed=1) > 0.5
    assert auprc(sizes, truth) == pytest.approx(
        average_precision_score(truth.ravel(), sizes.ravel())
    )
    scaled = (sizes - sizes.min()) / np.ptp(sizes)
    selections = [scaled >= level for level in np.linspace(0, 1, 4001)[1:-1]]
    assert aup(sizes, truth) == pytest.approx(
        np.mean([truth[s].mean() for s in selections]), abs=2e-3
    )
    assert aur(sizes, truth) == pytest.approx(
        np.mean([s[truth].mean() for s in selections]), abs=2e-3
    )
    assert [score(1.0 * truth, truth) for score in (auprc, aup, aur)] == [1, 1, 1]
    assert np.isnan(aup(np.ones((3, 40)), truth))


@pytest.mark.parametrize("process", PROCESSES)
def test_classes_differ_by_two_inside_the_box_only(process):
    data = ww.synthetic(600, channels=4, steps=20, process=process)
    gap, box = data.X[data.y == 1].mean(axis=0) - data.X[data.y == 0].mean(axis=0), masks(data)[0]
    assert np.abs(gap - 2 * box).max() < 0.4 and box.sum() == 12 * 2
    np.testing.assert_array_equal(
        data.X, ww.synthetic(600, channels=4, steps=20, process=process).X
    )


@pytest.mark.parametrize("box", BOXES)
@pytest.mark.parametrize("moving", [False, True])
def test_the_marks_are_where_the_class_is_written(box, moving):
    data, plain = (ww.synthetic(6, box=box, moving=moving, shift=shift) for shift in (1, 0))
    np.testing.assert_array_equal(data.X != plain.X, masks(data))
    places = len(np.unique(masks(data), axis=0))
    assert places > 2 if moving else places == 1 + box.startswith("positional")


def test_a_white_box_is_found_exactly_and_noise_fails():
    data = ww.synthetic(12, channels=8, steps=20, box="small_middle")
    model = ww.white_box(data)
    assert (model.predict(data) == data.y).all()
    found = ww.evaluate(model, data, ww.Saliency(model), metrics="localisation")
    assert {m.name: m.mean for m in found.measures} == pytest.approx(
        dict.fromkeys(["auprc", "aup", "aur", "auprc_time", "auprc_channels"], 1)
    )
    assert all(measure.passed for measure in found.measures)
    random = ww.evaluate(model, data, noise(*data.X.shape), metrics="localisation")
    assert not any(measure.passed for measure in random.measures)


def test_relevance_on_stretches_that_should_not_matter_fails():
    data = planted(60, seed=1)
    data = data.but(marks=[[ww.Mark(18, 30, matters=False)] * (case >= 52) for case in range(60)])
    why = ww.explain(bump_model, data, "occlusion", window=1)
    found = ww.evaluate(bump_model, data, why, metrics="localisation", cases=8)["unwanted_share"]
    assert found.values.tolist() == pytest.approx([1] * 8) and found.passed is False


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    data = planted(5, seed=1)
    sheet = ww.ReviewSheet.of([ww.explain(bump_model, data, "occlusion", window=1)])
    folder = sheet.export(tmp_path_factory.mktemp("review"))
    return ww.read(sheet.save(folder / "key.ww")), folder


def test_the_sheet_is_blind_and_never_overwrites_ratings(review):
    sheet, folder = review
    page = (folder / "sheet.html").read_text()
    assert page.count("<img") == 10 and "occlusion" not in page
    assert sheet.codes[0].tolist() != [1, 2, 3, 4, 5]
    with pytest.raises(ww.WhenwhyError, match="holds ratings already"):
        sheet.export(folder)
    with pytest.raises(ww.WhenwhyError, match="Cannot make the folder"):
        sheet.export(folder / "sheet.html")
    with pytest.raises(ww.WhenwhyError, match="no ratings yet"):
        sheet.score(folder / "ratings.csv")


@pytest.mark.parametrize("separator", [",", ";"])
def test_ratings_and_stretches_come_back(review, tmp_path, separator):
    sheet, folder = review
    form = pd.read_csv(folder / "ratings.csv", index_col="picture").astype("Int64")
    form.loc[sheet.codes[0], ["rating", "first step", "last step"]] = 5, BUMP.start, BUMP.stop - 1
    form.loc[sheet.codes[1], "rating"] = 2
    form.to_csv(path := tmp_path / "filled.csv", sep=separator, encoding="utf-8-sig")
    assert sheet.marked(path).marks == [[ww.Mark(BUMP.start, BUMP.stop)]] * 5
    found = sheet.score(path)
    assert (found["rating"].mean, found["rating"].random, found["auprc"].mean) == (5, 2, 1)
    form.loc[3, "rating"] = 9
    form.to_csv(path, sep=separator)
    with pytest.raises(ww.WhenwhyError, match="picture 3: the rating is '9'"):
        sheet.score(path)
