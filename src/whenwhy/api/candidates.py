"""What `Auto` may choose from, for a model and a shape of series."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from whenwhy.blackbox.fillers import FILLERS
from whenwhy.context import Context
from whenwhy.data.dataset import Dataset, counted
from whenwhy.explainers.internals.intrinsic import explains_itself

_DRAWS = 4
_COARSE, _FINE, _FEWEST_PIECES = 20, 40, 3
# What a method sets aside from its budget before it replaces anything.
_OVERHEAD = 16


@dataclass(frozen=True)
class Candidate:
    """A method with its options. `cost` is about the series that it has scored for one case."""

    method: str
    options: dict[str, Any]
    cost: int

    def words(self) -> str:
        text, baseline = self.method, self.options.get("baseline")
        if "segments" in self.options:
            text += f" on {counted(self.options['segments'], 'segment')}"
        if "window" in self.options:
            text += f" of {counted(self.options['window'], 'step')}"
        return f"{text} from {FILLERS[baseline].words}" if isinstance(baseline, str) else text


def candidates(context: Context, examples: Dataset, baseline: Any) -> list[Candidate]:
    """The first is the one to take untested. A `baseline` that the user gave is the only one."""
    shape = examples.n_channels, int(np.median(examples.lengths))
    found = [
        _occlusion(shape, baseline, None),
        _occlusion(shape, baseline, _FINE),
        _shapley(shape, baseline, _COARSE),
        _shapley(shape, baseline, _FINE),
    ]
    is_free = baseline is None and context.background is not None
    if is_free:
        found += [_shapley(shape, filler, _COARSE) for filler in ("background", "interpolate")]
    fills_gaps = isinstance(baseline, str) and FILLERS[baseline].from_mask
    if not fills_gaps and context.has_gradients(examples):
        found.insert(0, _gradients(baseline))
        found += [_gradients("background")] if is_free else []
        found += [Candidate("cam", {}, 2)] if is_free and examples.n_channels == 1 else []
    if explains_itself(context.model) and baseline is None:
        found.append(Candidate("intrinsic", {}, 2))
    # On short series, the fine and the coarse form can be one and the same.
    return list({candidate.words(): candidate for candidate in found}.values())


def _draws(baseline: Any) -> int:
    return _DRAWS if isinstance(baseline, str) and FILLERS[baseline].is_random else 1


def _gradients(baseline: Any) -> Candidate:
    draws = _draws(baseline)
    steps = 40 if draws == 1 else 16
    options = {"baseline": baseline, "draws": draws, "steps": steps}
    return Candidate("integrated_gradients", options, 2 * steps * draws)


def _pieces(shape: tuple[int, int], wanted: int) -> int:
    """How many pieces to cut each channel into: fewer, the more channels there are."""
    channels, length = shape
    return min(length, max(_FEWEST_PIECES, round(wanted / math.sqrt(channels))))


def _occlusion(shape: tuple[int, int], baseline: Any, pieces: int | None) -> Candidate:
    """Without `pieces`, windows grow from their default width, as hard outputs need."""
    channels, length = shape
    draws = _draws(baseline)
    options = {"baseline": baseline, "draws": draws, "per_channel": True}
    if pieces:
        options["window"] = options["stride"] = math.ceil(length / _pieces(shape, pieces))
    cost = draws * channels * min(length, _FINE)
    # Half of the budget is kept for wider windows.
    return Candidate("occlusion", options | {"budget": _OVERHEAD + 2 * cost}, cost)


def _shapley(shape: tuple[int, int], baseline: Any, pieces: int) -> Candidate:
    draws, segments = _draws(baseline), _pieces(shape, pieces)
    budget = _OVERHEAD + draws * ((6 if draws == 1 else 3) * segments * shape[0] + 4)
    options = {"baseline": baseline, "draws": draws, "per_channel": True, "segments": segments}
    return Candidate("shapley", options | {"budget": budget}, budget)
