"""The case viewer's data, as JSON: the index to search, and everything shown for one case."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from whenwhy.context import Decisions
from whenwhy.data.filling import filling_in_words
from whenwhy.evaluation.truth import truth_of
from whenwhy.explanations.result import CaseResult
from whenwhy.explanations.wording import class_name, number, percent, predicted
from whenwhy.reporting.content import Card
from whenwhy.reporting.frame import Frame, rounded
from whenwhy.reporting.study import Study

_MOST_ODDS = 4
_MOST_OUTPUTS_DRAWN = 1_000


def index(study: Study, most: int | None = None) -> dict[str, Any]:
    """A row for each case, as columns. Shown cases come first, then mistakes and doubtful ones."""
    is_mistake = np.isin(np.arange(len(study.data)), study.performance.mistakes)
    is_doubtful, truth = study.doubt.flagged, study.performance.truth
    others = np.setdiff1d(np.arange(len(study.data)), study.shown)
    by_interest = others[np.argsort(~(is_mistake | is_doubtful)[others], kind="stable")]
    kept = np.concatenate([study.shown, by_interest])[:most]
    rows = np.concatenate([study.shown, np.sort(kept[len(study.shown) :])])

    def answers(values: np.ndarray) -> list[Any]:
        return [*map(number, values[rows])] if study.classes is None else values[rows].tolist()

    return {
        "total": len(study.data),
        "classes": None if study.classes is None else [*map(class_name, study.classes.tolist())],
        "positions": rows.tolist(),
        "ids": [str(name) for name in study.data.ids[rows].tolist()],
        "dates": None if study.dates is None else study.dates[rows].tolist(),
        "predicted": answers(study.decisions.predicted),
        "truth": None if truth is None else answers(truth),
        "mistakes": np.flatnonzero(is_mistake[rows]).tolist(),
        "doubtful": np.flatnonzero(is_doubtful[rows]).tolist(),
        "doubt": f"The tenth of cases {study.doubt.words}",
    }


def case_view(
    study: Study,
    position: int,
    frame: Frame,
    cards: Sequence[Card] = (),
    edited: Decisions | None = None,
) -> dict[str, Any]:
    """The case at `position`; or, with `edited`, what the model makes of a changed copy of it."""
    decision = edited or study.decisions[np.array([position])]
    facts = CaseResult(method="", options={}, **study.context.result_fields(decision))
    title, said = predicted(facts, 0), study.in_words(decision.predicted[0])
    if study.classes is not None:
        said = title.removeprefix("Predicted ")  # with its confidence
    when = "" if study.dates is None else f", at {study.dates[position]}"
    return {
        "position": position,
        "title": f"Case {study.data.ids[position]}{when}: {title}",
        "answer": said,
        "truth": None if edited else _truth(study, position),
        "sureness": _sureness(study, position, decision, facts, is_edited=edited is not None),
        "outputs": _outputs(study, position, decision),
        "series": frame.series(facts.usual_range(0)),
        "filled": filling_in_words(decision.data),
        "cards": [card_view(card, frame) for card in cards],
    }


def card_view(card: Card, frame: Frame) -> dict[str, Any]:
    return {
        "title": card.title,
        "text": card.text,
        "aside": card.aside,
        "verdict": card.verdict and asdict(card.verdict),
        "picture": card.picture and asdict(card.picture),
        "map": card.shading and frame.map(card.shading),
        "overlay": card.overlay and frame.overlay(card.overlay),
    }


def _truth(study: Study, position: int) -> dict[str, Any] | None:
    truth, errors = study.performance.truth, study.performance.errors
    if truth is None or errors is None:
        return None
    really = f"really {study.in_words(truth[position])}"
    if study.classes is None:
        return {"text": really, "tone": "plain"}
    if errors[position]:
        return {"text": f"mistake: {really}", "tone": "bad"}
    return {"text": "right", "tone": "good"}


def _sureness(
    study: Study, position: int, decision: Decisions, facts: CaseResult, is_edited: bool
) -> dict[str, Any]:
    odds, trial = [], study.performance.trial
    if study.classes is not None and facts.confidence is not None:
        probabilities = study.context.box.probabilities(decision.data, decision.outputs)
        assert probabilities is not None
        for label in np.argsort(-probabilities[0], kind="stable")[:_MOST_ODDS]:
            share = float(probabilities[0, label])
            name = study.in_words(label)
            odds.append({"name": name, "share": round(share, 4), "text": percent(share)})
        text = "These are the model's own probabilities, which can be too confident."
    elif study.classes is None and trial is not None:
        bound = np.quantile(trial.errors, 0.9, method="higher")
        text = f"On nine test cases in ten, the model was off by at most {study.in_words(bound)}."
    else:
        text = "The model does not say how sure it is."
    is_doubtful = not is_edited and bool(study.doubt.flagged[position])
    if is_doubtful:
        text += f" This is among the tenth of cases {study.doubt.words}."
    return {"odds": odds, "text": text, "doubtful": is_doubtful}


def _outputs(study: Study, position: int, decision: Decisions) -> dict[str, Any] | None:
    """A forecast, or any other row of values, beside the true one."""
    width = study.context.box.width
    if study.classes is not None or not 1 < width <= _MOST_OUTPUTS_DRAWN:
        return None
    truth = truth_of(study.context, study.data[position])
    title = "The whole forecast, by steps ahead" if study.is_forecast else f"All {width} outputs"
    return {
        "title": title,
        "first": int(study.is_forecast),
        "predicted": rounded(decision.outputs[0]),
        "truth": None if truth is None else rounded(truth[0]),
        "target": study.target,
    }
