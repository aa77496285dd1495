"""Whole pages. Each takes seconds, so the parts have their own tests."""

import functools
import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from toys import bump_logits, bump_model, noise, planted

import whenwhy as ww
from whenwhy.reporting import report as reporting
from whenwhy.reporting.parts import parts_of


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self.pieces = [], []
        self.feed(report.html)
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        if self.cdata_elem is None:
            self.pieces.append(text)
        elif self.tags[-1][1].get("id") == "content":
            self.content = json.loads(text)


@pytest.fixture
def only(monkeypatch):
    """Keeps the parts whose keys start with the given words."""

    def keep(*keys):
        chosen = lambda study: [p for p in parts_of(study) if p.key.startswith(keys)]  # noqa: E731
        monkeypatch.setattr(reporting, "parts_of", chosen)

    return keep


@functools.cache
def three_mistakes():
    data = planted(20, seed=1)
    y = data.y.copy()
    y[[1, 3]], y[4] = "flat", "bump"
    data = ww.Dataset(data.X, y, ids=[f"P{case}" for case in range(20)])
    return Page(ww.report(bump_model, data, background=planted(8), methods="occlusion", cases=6))


def test_the_overview_answers_four_questions_and_links_each_statement_to_a_section():
    page = three_mistakes()
    overview = page.text[page.text.index("How often is it") : page.text.index("All this was")]
    assert "right on 17 of 20 test cases (85.0%)" in overview
    assert (
        "says bump where the truth is flat (2 cases), or flat where the truth is bump" in overview
    )
    assert "With random noise of" in overview and "agree with the model on 100%" in overview
    assert re.search(r"strongest in steps (18|19|20) to 2\d for flat and bump", overview)
    assert not re.search("not measured|deviation", overview) and "Left out" not in page.text
    links = {a["href"] for tag, a in page.tags if a.get("aria-label", "").startswith("Evidence")}
    assert len(links) >= 4 and links <= {f"#{a.get('id')}" for t, a in page.tags if t == "section"}


def test_the_developers_view_opens_with_the_rules_and_has_every_part():
    page = three_mistakes()
    keys = [a["id"] for tag, a in page.tags if tag == "section" and "id" in a]
    rest = "accuracy method-occlusion averages frequencies mistakes comparison audit reproduce"
    assert keys == ["rules", *rest.split()]
    assert "flat 11 82% 2 1 bump bump 9 89% 1 2 flat" in page.text


def test_each_case_has_its_check_its_counterfactual_and_its_neighbours():
    content = three_mistakes().content
    assert [case["truth"]["tone"] for case in content["cases"]].count("bad") == 2
    index = content["index"]
    assert sorted(index["ids"][row] for row in index["mistakes"]) == ["P1", "P3", "P4"]
    for case in content["cases"]:
        evidence, change, similar, _ = case["cards"]
        assert evidence["verdict"]["passed"] and "20 random" in evidence["verdict"]["text"]
        assert change["text"].startswith("The model would predict")
        assert len(similar["overlay"]["curves"]["0"]) == 3


def test_a_part_that_cannot_run_is_named_with_its_reason_and_the_rest_is_made(only):
    only("method", "rules")
    X = planted(6).X.copy()
    X[2, 0, 0] = np.nan
    methods = ["cam", "occlusion", "lasts"]
    report = ww.report(bump_model, X, methods=methods, cases=[2])
    page, summary = Page(report), report.describe()
    assert "Left out. X has missing" in page.text and "Left out. cam needs" in page.text
    assert "“LASTS” is left out" in summary and "background=" in summary
    assert "1 of 1 map by occlusion held up" in summary
    assert page.content["cases"][0]["series"]["panels"][0]["curve"]["values"][0] is None


def test_a_part_that_breaks_does_not_cost_the_page(only, monkeypatch):
    only("accuracy", "audit")
    monkeypatch.setattr("whenwhy.reporting.parts.audit.audit", lambda *_, **__: 1 / 0)
    summary = ww.report(bump_model, planted(4)).describe()
    assert "right on 4 of 4" in summary and "It failed (ZeroDivisionError" in summary


def test_any_named_method_gets_a_card(only, monkeypatch):
    only("method")
    monkeypatch.setitem(ww.LASTS.__init__.__kwdefaults__, "epochs", 40)
    monkeypatch.setitem(ww.LASTS.__init__.__kwdefaults__, "neighbours", 200)
    methods = ["occlusion", "lasts", "native_guide"]
    report = ww.report(bump_model, planted(1, seed=1), background=planted(), methods=methods)
    cards = {card["title"]: card for card in Page(report).content["cases"][0]["cards"]}
    assert "LASTS found rules for 1 of 1 case" in report.describe()
    assert "shape A" in cards["By LASTS"]["text"] and cards["By LASTS"]["picture"]
    assert cards["What would have to change by native guide"]["overlay"]
    assert "What would have to change" not in cards


@pytest.mark.parametrize(
    ("shape", "cases"), [((4, 1, 50_000), 4), ((60, 50, 400), 60), ((30_000, 1, 30), 12)]
)
def test_large_data_makes_a_small_page_and_says_what_it_left_out(only, shape, cases):
    only("accuracy")
    report = ww.report(bump_model, noise(*shape), cases=cases)
    assert len(report.html) < 6_500_000
    assert f"explains {cases} of {shape[0]:,} cases" in " ".join(report.html.split())
    assert ("The list holds 10,000 cases" in report.html) == (shape[0] > 10_000)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (bump_logits, {}, "classes="),
        (bump_model, {"methods": []}, "is empty"),
        (bump_model, {"methods": "cam"}, "Keras network"),
        (bump_model, {"target": 1}, "against="),
        (bump_model, {"cases": 201}, "at most 200"),
    ],
)
def test_bad_input_names_the_repair(model, options, message):
    with pytest.raises(ww.WhenwhyError, match=message):
        ww.report(model, planted(4), **options)
