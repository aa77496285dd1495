"""A counterfactual in plain sentences."""

import math
from typing import TYPE_CHECKING

import numpy as np

from whenwhy.data.dataset import counted
from whenwhy.data.series import runs
from whenwhy.explanations.wording import (
    answer,
    channel_name,
    class_name,
    forecast_unit,
    joined,
    moment,
    number,
    percent,
    predicted,
    quantity,
    span,
)

if TYPE_CHECKING:
    from whenwhy.explanations.counterfactuals import Change, Counterfactuals

_MOST_STRETCHES = 3
_MOST_CHANNELS = 2


def describe_counterfactual(result: "Counterfactuals", case: int) -> str:
    sentences = [f"{predicted(result, case)}.", what_it_takes(result, case)]
    if result.changed[case].any():
        others = [other for other in result.alternatives if other.found[case]]
        sentences += [f"Or else: {_edit(other, case)}" for other in others]
        if len(others) < len(result.alternatives):
            sentences.append("No further answer was found.")
    return " ".join(sentences)


def what_it_takes(result: "Counterfactuals", case: int) -> str:
    """The change and its effect, or that there is none."""
    if not result.found[case]:
        text = f"No change was found that makes the model predict {wanted(result, case)}."
    elif not result.changed[case].any():
        text = f"The model already predicts {wanted(result, case)}, so nothing has to change."
    else:
        text = _edit(result, case)
    return f"{text} {result.notes[case]}".rstrip()


def wanted(result: "Counterfactuals", case: int) -> str:
    if result.classes is not None:
        return "another class" if result.to[case] is None else class_name(result.to[case])
    low, high = result.to[case]
    if math.isinf(low):
        return f"at most {_value(result, case, high)}"
    if math.isinf(high):
        return f"at least {_value(result, case, low)}"
    between = f"between {number(low, high - low)} and {number(high, high - low)}"
    return f"{between} {forecast_unit(result.data)}".rstrip()


def new_answer(result: "Counterfactuals", case: int) -> str:
    """Such as "normal (0.62)"."""
    new, confidence = result.new_prediction[case], result.new_confidence
    if result.classes is None:
        return _value(result, case, new)
    return answer(new, None if confidence is None else confidence[case])


def _value(result: "Counterfactuals", case: int, value: float) -> str:
    """A regressor's value, precisely enough to tell it from the prediction."""
    text = number(value, min(abs(value - result.prediction[case]), abs(value)))
    return f"{text} {forecast_unit(result.data)}".rstrip()


def _edit(result: "Counterfactuals", case: int) -> str:
    data, changes, changed = result.data, result.changes(case), result.changed[case]
    stretches = runs(np.any(changed, axis=0))
    if len(stretches) <= _MOST_STRETCHES:
        edit = "; and if, ".join(
            f"{'at' if stop - start == 1 else 'over'} {span(data, case, start, stop)}, "
            + _within(result, case, [run for run in changes if start <= run.start < stop])
            for start, stop in stretches
        )
        edit = f", {edit}"
    else:
        largest = _by_size(result, case, changes)[0]
        edit = (
            f" {len(stretches)} separate stretches changed, most of all "
            f"{moment(data, case, largest.peak)}, so that {_moved(result, case, largest)}"
        )
    text = f"The model would predict {new_answer(result, case)} if{edit}. "
    text += f"That changes {changed.any(axis=0).sum():,} of {counted(changed.shape[1], 'step')}"
    text += f" ({percent(changed.any(axis=0).mean())})"
    if data.n_channels > 1:
        text += f" in {changed.any(axis=1).sum()} of {data.n_channels} channels"
    ids = [str(donor) for donor in result.donors[case]]
    source = "background case" if len(ids) == 1 else "the mean of background cases"
    return text + (f", towards {source} {joined(ids)}." if ids else ".")


def _within(result: "Counterfactuals", case: int, changes: list["Change"]) -> str:
    """What happens in one stretch of time, largest change first."""
    largest: dict[int, Change] = {}
    for change in _by_size(result, case, changes):
        largest.setdefault(change.channel, change)
    parts = [_moved(result, case, change) for change in list(largest.values())[:_MOST_CHANNELS]]
    if rest := len(largest) - len(parts):
        parts.append(f"{counted(rest, 'more channel')} changed")
    return joined(parts)


def _by_size(result: "Counterfactuals", case: int, changes: list["Change"]) -> list["Change"]:
    """Largest first, each measured against the span of its channel in the two series."""
    both = np.concatenate([result.X[case], result.series[case]], axis=1)
    spans = np.fmax.reduce(both, axis=1) - np.fmin.reduce(both, axis=1)
    return sorted(changes, key=lambda run: -abs(run.after - run.before) / spans[run.channel])


def _moved(result: "Counterfactuals", case: int, change: "Change") -> str:
    data, channel, steps = result.data, change.channel, slice(change.start, change.stop)
    name = channel_name(data, channel)
    moves = result.series[case][channel, steps] - result.X[case][channel, steps]

    def amount(value: float) -> str:
        text = quantity(data, case, channel, value)
        rounds_to_nothing = not text.split()[0].strip("0.")
        return f"{value:.2g} {data.units[channel]}".rstrip() if rounds_to_nothing else text

    rise, fall = moves.max(), -moves.min()
    size = f"{'up to ' if len(moves) > 1 else ''}{amount(max(rise, fall))}"
    if 4 * min(rise, fall) >= max(rise, fall):
        return f"{name} were {size} higher or lower"
    return f"{name} were {size} {'higher' if rise > fall else 'lower'}"
