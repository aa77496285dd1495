"""An attribution in plain sentences."""

from typing import TYPE_CHECKING

import numpy as np

from whenwhy.explanations.relevance import Relevance
from whenwhy.explanations.stretches import Stretch
from whenwhy.explanations.wording import (
    channel_name,
    class_name,
    joined,
    moment,
    number,
    percent,
    predicted,
    quantity,
    span,
)

if TYPE_CHECKING:
    from whenwhy.explanations.attribution import Attribution

_MOST = 0.5
_WORTH_A_MENTION = 0.15


def describe_attribution(result: "Attribution", case: int) -> str:
    sentences = [evidence(result, case), baseline(result, case), result.notes[case]]
    return " ".join([f"{predicted(result, case)}.", *filter(None, sentences)])


def evidence(result: "Attribution", case: int) -> str:
    """Where the map says the evidence lies, and what the series does there."""
    values = result.values[case]
    stretches = result.stretches(case, most=3)
    if not values.any():
        return "The map is zero everywhere: this method found no step that matters."
    if not stretches:
        if values.sum(axis=0).max() <= 0 and result.classes is not None:
            return f"No stretch speaks {_purpose(result, case) or 'for that class'}."
        return "No stretch stands out: the evidence is spread over the whole series."
    main, *others = stretches
    where = span(result.data, case, main.start, main.stop)
    purpose = _purpose(result, case)
    if main.share > _MOST:
        lead = f"The evidence {purpose} lies mostly in" if purpose else "The model relied mostly on"
        text = f"{lead} {where} ({percent(main.share)} of the evidence)"
    else:
        subject = f"The evidence {purpose}".rstrip()
        text = f"{subject} is spread out. It is strongest in {where} ({percent(main.share)} of it)"
    text += _what_happens(result, case, main) + "."
    if others := [other for other in others if other.share >= _WORTH_A_MENTION]:
        places = [
            f"{span(result.data, case, s.start, s.stop)} ({percent(s.share)})" for s in others
        ]
        text += f" More lies in {joined(places)}."
    return text


def _purpose(result: "Attribution", case: int) -> str:
    """What the evidence is for, where that is not simply the prediction."""
    if result.classes is None:
        lower = result.direction(case) < 0
        return f"for a {'lower' if lower else 'higher'} value" if result.signed else ""
    target = class_name(result.target[case])
    if result.against[case] is not None:
        return f"for {target} rather than {class_name(result.against[case])}"
    return "" if result.target[case] == result.prediction[case] else f"for {target}"


def _what_happens(result: "Attribution", case: int, stretch: Stretch) -> str:
    data, usual = result.data, result.usual_range(case)
    x = data.X[case][:, stretch.steps]
    beyond = np.zeros(x.shape)
    if usual is not None:
        low, high = usual.low[:, stretch.steps], usual.high[:, stretch.steps]
        beyond = np.nan_to_num(np.maximum(x - high, low - x))
    relevance = result.direction(case) * result.values[case][:, stretch.steps].sum(axis=1)
    if len(relevance) < len(x):
        return ""  # the map does not say which channel to speak of
    channel = int(np.argmax(relevance))
    name = channel_name(data, channel)
    if np.isnan(x[channel]).all():
        return f", where {name} is missing"

    def amount(value: float) -> str:
        return quantity(data, case, channel, value)

    if usual is None or beyond[channel].max() <= 0:
        least, most = amount(np.nanmin(x[channel])), amount(np.nanmax(x[channel]))
        level = f"is at {least}" if least == most else f"lies between {least} and {most}"
        within = f", within the usual range of {usual.group}" if usual else ""
        return f", where {name} {level}{within}"
    step = int(np.argmax(beyond[channel]))
    value, least, most = x[channel, step], low[channel, step], high[channel, step]
    when = f" at {moment(data, case, stretch.start + step)}" if x.shape[1] > 1 else ""
    has_moved = stretch.start + step > 0
    if value < least:
        verb = "falls to" if has_moved and value == np.nanmin(x[channel]) else "is down at"
    else:
        verb = "rises to" if has_moved and value == np.nanmax(x[channel]) else "is up at"
    return (
        f", where {name} {verb} {amount(value)}{when}; "
        f"90% of {usual.group} lie between {amount(least)} and {amount(most)} there"
    )


def baseline(result: Relevance, case: int) -> str:
    """What stood in for removed values, and what the model makes of it."""
    if result.baseline_name is None or result.baseline_prediction is None:
        return ""
    verdict = result.baseline_prediction[case]
    text = f"Evidence is measured against {result.baseline_name[case]}"
    if result.classes is None:
        return f"{text}, for which the model predicts {number(verdict)}."
    if verdict != result.target[case]:
        return f"{text}, which the model takes for {class_name(verdict)}."
    return f"{text}, which the model also takes for {class_name(verdict)}, so little may show."
