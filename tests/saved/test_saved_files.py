"""Files as a release wrote them. They must keep opening, so they are never written again."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from toys import assert_close

import whenwhy as ww
from whenwhy.api.job_record import Record
from whenwhy.api.registry import explainer_class
from whenwhy.data.feedback import with_feedback

FIRST = Path(__file__).parent / "version_1"
ARCHIVES = sorted(Path(__file__).parent.glob("version_*/every_kind.zip"))


def every(part):
    members = [(archive, zipfile.Path(archive, f"{part}/").iterdir()) for archive in ARCHIVES]
    files = [
        f"{archive.parent.name}/{part}/{file.name}" for archive, found in members for file in found
    ]
    return pytest.mark.parametrize("file", sorted(files))


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    for archive in ARCHIVES:
        with zipfile.ZipFile(archive) as content:
            content.extractall(folder / archive.parent.name)
    return folder


def beside(path, name):
    return ww.read(path.parents[1] / f"{name}.ww")


@every("results")
def test_a_result_opens_and_can_be_read_drawn_and_saved_again(file, unpacked, tmp_path):
    result = ww.read(unpacked / file)
    again = ww.read(result.save(tmp_path / "again.ww"))
    assert again.to_bytes() == result.to_bytes()
    if not isinstance(result, ww.ReviewSheet):
        assert again.describe().strip() and len(again.to_frame().columns) and again.plot().axes


@every("models")
def test_a_model_opens_and_gives_the_answers_that_it_gave(file, unpacked):
    path = unpacked / file
    model = ww.read(path)
    cases, expected = json.loads((path.parents[1] / "answers.json").read_text())[path.stem]
    X = beside(path, f"inputs/{cases}")
    if isinstance(expected[0], str):
        assert model.predict(X).tolist() == expected
    else:
        assert_close(getattr(model, "predict_proba", model.predict)(X), expected, 1e-3)


@every("explainers")
def test_an_explainer_opens_and_explains_as_it_did(file, unpacked):
    path = unpacked / file
    explainer = ww.read(path, model=beside(path, "inputs/network"))
    then, now = (
        beside(path, f"results/{path.stem}"),
        explainer.explain(beside(path, "inputs/cases")[1]),
    )
    assert type(now) is type(then)
    if isinstance(then, ww.Rules):
        assert now.describe() == then.describe()
    else:
        assert then.options.items() <= now.options.items()
        np.testing.assert_allclose(now.confidence, then.confidence, atol=1e-4)


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.parent.name)
def test_a_job_keeps_its_record_and_its_parts(archive, unpacked):
    folder = unpacked / archive.parent.name / "job"
    assert Record.read(folder / "_job.json").settings["method"] == "cam"
    assert [len(ww.read(part)) for part in sorted(folder.glob("part-*"))] == [4, 2]


def test_a_model_an_explainer_and_its_result_open_and_still_agree():
    data, model, why = (ww.read(FIRST / f"{name}.ww") for name in ("data", "model", "attribution"))
    assert model.predict(data).tolist() == data.y.tolist() == ["flat", "bump"] * 4
    assert_close(ww.read(FIRST / "explainer.ww", model=model).explain(data[1]).values, why.values)
    assert why.describe().startswith("Predicted bump")


def test_feedback_opens_and_finds_its_case():
    data = with_feedback(ww.read(FIRST / "data.ww"), FIRST / "feedback.sqlite")
    assert data.y[1] == "flat" and data.marks[1] == [ww.Mark(20, 28, matters=False)]


@pytest.mark.parametrize(("method", "option"), [("lore", "conditions"), ("wachter", "smoothness")])
def test_an_option_of_version_1_has_its_present_name(method, option, unpacked):
    result = ww.read(unpacked / "version_1" / "results" / f"{method}.ww")
    assert option in result.options and result.options.keys() == set(
        explainer_class(method).option_names()
    )
