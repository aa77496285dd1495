"""Each kind of result, as a card of the case viewer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import binary_dilation

from whenwhy.evaluation.deletion_check import Check
from whenwhy.explanations import attribution_words, counterfactual_words
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.counterfactuals import Counterfactuals
from whenwhy.explanations.neighbours import Neighbours
from whenwhy.explanations.result import CaseResult
from whenwhy.explanations.stretches import Stretch
from whenwhy.explanations.wording import class_name, predicted
from whenwhy.reporting.content import Card, Overlay, Shading, Verdict
from whenwhy.reporting.pictures import picture_of

# Only so many cases get a picture of their own, which is slow to draw and large.
MOST_PICTURES = 12
_SIMILAR_DRAWN = 3


def spoken(method: str) -> str:
    return "LASTS" if method == "lasts" else method.replace("_", " ")


def verdict_of(check: Check) -> Verdict:
    lead = "Held up." if check.held_up else "No better than chance."
    return Verdict(check.held_up, lead, check.describe())


def tally_verdict(checks: Sequence[Check], text: str) -> Verdict:
    """Maps are believed if most of them held up."""
    held = sum(check.held_up for check in checks)
    if 2 * held <= len(checks):
        return Verdict(False, "Do not rely on this.", text)
    return Verdict(True, "All held up." if held == len(checks) else "Mostly held up.", text)


def shading_of(
    values: np.ndarray, stretches: list[Stretch], is_signed: bool, label: Any, against: Any = None
) -> Shading:
    """`label` is the class that was explained, or None for a regressor."""
    signs: tuple[str | None, str] = (None, "matters")
    if is_signed and label is None:
        signs = "lowers it", "raises the prediction"
    elif is_signed:
        opposite = "against it" if against is None else f"for {class_name(against)}"
        signs = opposite, f"speaks for {class_name(label)}"
    return Shading(values, signs, (stretches[0].start, stretches[0].stop) if stretches else None)


def map_card(result: Attribution, case: int, check: Check | None = None) -> Card:
    label = None if result.classes is None else result.target[case]
    asides = [attribution_words.baseline(result, case), result.notes[case]]
    return Card(
        f"The evidence, by {spoken(result.method)}",
        attribution_words.evidence(result, case),
        verdict=None if check is None else verdict_of(check),
        aside=" ".join(filter(None, asides)),
        shading=shading_of(
            result.values[case], result.stretches(case), result.signed, label, result.against[case]
        ),
    )


def own_map_card(result: Attribution, case: int, check: Check) -> Card:
    """For a kind of map with words and a plot of its own, which say more than the shading."""
    own = any_card(result, case)
    return replace(map_card(result, case, check), text=own.text, aside="", picture=own.picture)


def by_whom(result: Counterfactuals) -> str:
    """The default search goes unnamed."""
    return "" if result.method == "counterfactual" else f" by {spoken(result.method)}"


def change_card(result: Counterfactuals, case: int) -> Card:
    title = f"What would have to change{by_whom(result)}"
    text = counterfactual_words.what_it_takes(result, case)
    if not result.changed[case].any():
        return Card(title, text)
    # One step more on each side joins the new line to the old one.
    drawn = binary_dilation(result.changed[case], np.ones((1, 3), dtype=bool))
    name = f"changed to get {counterfactual_words.new_answer(result, case)}"
    return Card(
        title,
        text,
        aside="That would sway this model. It need not change the real outcome.",
        overlay=Overlay("changed", name, [np.where(drawn, result.series[case], np.nan)]),
    )


def similar_card(result: Neighbours, case: int) -> Card:
    nearest = list(result.of(case).X[:_SIMILAR_DRAWN])
    overlay = Overlay("similar", "the most similar cases", nearest)
    return Card("Similar past cases", result.likeness(case), overlay=overlay)


def any_card(result: CaseResult, case: int) -> Card:
    """A result that the chart cannot draw brings its own words and plot."""
    one, title = result[case], f"By {spoken(result.method)}"
    text = one.describe().removeprefix(f"{predicted(one, 0)}. ")
    alt = f"Case {one.data.ids[0]}, explained by {spoken(result.method)}"
    return Card(title, text, picture=picture_of(one, alt) if case < MOST_PICTURES else None)
