import pickle

import pytest

import whenwhy as ww
from whenwhy.reporting.parts import parts_of


@pytest.fixture
def short_report(monkeypatch):
    """Only its accuracy and the first maps. The demo makes a whole one."""
    monkeypatch.setattr("whenwhy.reporting.report.parts_of", lambda study: parts_of(study)[:3])


def test_without_a_model_a_network_is_trained_and_tested_on_other_cases(
    run, tmp_path, short_report
):
    status, text = run("explain one.tsv --method saliency --show 1")
    assert status == 0 and "No model was given" in text and "of 6 test cases" in text
    assert "No model was given" in (tmp_path / "report.html").read_text()


def test_train_then_explain_chosen_cases_by_two_methods(run, tmp_path, short_report):
    assert run("train both.npz --model resnet --epochs 1 -o net.ww")[0] == 0
    assert type(ww.read("net.ww")).__name__ == "ResNet"
    status, text = run("explain both.npz --model net.ww --method cam,occlusion --cases 5")
    assert status == 0 and "map by cam" in text and "map by occlusion" in text
    assert "Case 5:" in (tmp_path / "report.html").read_text()


def test_a_model_from_a_module(run, tmp_path, short_report):
    (tmp_path / "my_detector.py").write_text("from toys import bump_logits as detect")
    status, text = run("explain both.npz --model my_detector:detect --classes flat,bump --show 1")
    assert status == 0 and "6 of 6" in text


def test_a_pickle_is_opened_only_with_trust(run, tmp_path, short_report):
    class Payload:
        def __reduce__(self):
            return open, ("opened", "w")

    (tmp_path / "payload.pkl").write_bytes(pickle.dumps(Payload()))
    status, text = run("explain both.npz --model payload.pkl")
    assert status == 2 and "--trust" in text and not (tmp_path / "opened").exists()
    assert run("explain both.npz --model model.pkl --trust --against flat --show 1")[0] == 0


def test_someone_elses_model_gets_no_accuracy_from_a_single_file(run, short_report):
    assert "No accuracy is given" in run("explain one.tsv --model model.pkl --trust --show 1")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.ts", "no such file"),
        ("empty.ts", "is empty"),
        ("wide.npz", "no labels"),
        ("both.npz --test wide.npz", "2 channel(s)"),
        ("wide.npz --model model.pkl --trust", "does not fit"),
        ("both.npz --model nowhere:model", "No module named"),
        ("both.npz --model one.tsv --trust", "Cannot open the model"),
        ("both.npz --method ocluson", "Did you mean 'occlusion'"),
        ("both.npz --model model.pkl --trust --method cam", "Keras network"),
        ("both.npz --against normal", "Unknown class 'normal'"),
        ("both.npz --cases 99", "id 99"),
        ("both.npz --colour red", "No such option"),
        ("both.npz --export maps.csv -o report.html", "write no report"),
        ("both.npz -o both.npz", "one of the inputs"),
        ("both.npz -o nowhere/report.html", "does not exist"),
    ],
)
def test_bad_input_exits_2_with_the_cause_and_harms_no_file(run, tmp_path, arguments, message):
    (tmp_path / "report.html").write_text("old")
    status, text = run(f"explain {arguments}")
    assert status == 2 and message in text and "Traceback" not in text
    assert "No model was given" not in text
    assert (tmp_path / "report.html").read_text() == "old"


def test_methods_reads_from_the_source_what_the_classes_say(run):
    printed = [line.split(maxsplit=3) for line in run("methods")[1].splitlines()]
    assert printed == [
        [row.Index, "needs", row.needs, row.summary] for row in ww.methods().itertuples()
    ]


def test_help_gives_a_commands_own_options_before_the_shared_ones(run):
    text = run("explain --help")[1]
    places = [text.index(word) for word in ("--method", "The model:", "The data:", "--rename")]
    assert places == sorted(places)


def test_a_table_may_hold_more_cases_than_a_report(run, monkeypatch):
    monkeypatch.setattr("whenwhy.reporting.selection.MOST_CASES", 1)
    command = "explain both.npz --model model.pkl --trust --method occlusion --cases 0,1"
    assert run(command)[0] == 2 and "of 2 cases" in run(f"{command} --export maps.csv")[1]


def test_an_estimators_class_is_trained_and_tested_on_other_cases(run):
    status, text = run("explain one.tsv --model sklearn.svm:LinearSVC --export maps.csv")
    assert status == 0 and "trains LinearSVC on 14 cases" in text and "of 6 cases" in text
    status, text = run("explain one.tsv --model sklearn.pipeline:Pipeline")
    assert status == 2 and "Cannot train Pipeline" in text


@pytest.mark.parametrize(
    ("test", "words"),
    [("", "of 6 test cases"), ("--test one.tsv", "No accuracy is given")],
)
def test_a_trained_class_gets_no_accuracy_on_its_training_cases(run, short_report, test, words):
    model = "--model sklearn.tree:DecisionTreeClassifier --method occlusion"
    assert words in run(f"explain one.tsv {test} {model}")[1]


def test_the_demo_reports_on_real_data(run, tmp_path):
    status, text = run("demo -o demo.html")
    assert status == 0 and "of 1,029 test cases" in text
    assert "Predicted winter" in (tmp_path / "demo.html").read_text()
