"""`explain_forecasts`: any forecaster's forecasts, their causes, intervals and accuracy."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from whenwhy.api.candidates import candidates
from whenwhy.api.registry import explainer_class
from whenwhy.context import Context
from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.data.ids import by_id
from whenwhy.errors import WhenwhyError, check_count
from whenwhy.explainers.base import Explainer
from whenwhy.explanations.forecasts.accuracy import ForecastAccuracy
from whenwhy.explanations.forecasts.forecasts import Forecasts
from whenwhy.trust.guarantees import check_alpha
from whenwhy.trust.track_record import TrackRecord

_MOST_OCCLUSIONS = 700


def explain_forecasts(
    model: Any,
    data: Any,
    method: str = "auto",
    *,
    background: Any = None,
    cases: Any = 24,
    ahead: Any = None,
    alpha: float = 0.1,
    season: int | None = None,
    seed: int = 0,
    **options: Any,
) -> Forecasts:
    """Which lags and variables drove which step ahead, and how good the forecasts are.

    Args:
        model: anything that maps windows to their next values.
        data: the test windows, in the order of time unless they have times.
        method: a name from `ww.methods()` that gives maps. "auto" takes Integrated Gradients
            where the model has gradients, and otherwise occlusion.
        background: the training windows.
        cases: how many forecasts to explain, spread evenly; their ids; or a `Dataset` of other
            windows, such as the upcoming one.
        ahead: the steps ahead to explain, from 1; by default up to four.
        alpha: the share of outcomes that an interval may miss.
        season: of the seasonal naive forecast, in steps; by default the calendar's.
        seed: of everything random.
        options: those of the method's class.
    """
    check_alpha(alpha)
    check_count("season", season, optional=True)
    check_gives_maps(method)
    windows, context = as_dataset(data), Context.of(model, data, background)
    name, settings = method_for_lags(explainer_class(method).name, context, windows)
    explainer = explainer_class(name)(model, seed=seed, **settings | options)
    chosen = _chosen(windows, cases)
    first = 0 if context.box.classes is None else None
    record = TrackRecord(context, windows, context.decide(windows, first).outputs, alpha)
    steps, accuracy = steps_ahead(record.roles.horizon, ahead), record.accuracy(season)
    return forecasts_of(explainer.fitted_within(context, windows), record, chosen, steps, accuracy)


def forecasts_of(
    explainer: Explainer,
    record: TrackRecord,
    cases: np.ndarray | Dataset,
    steps: list[int],
    accuracy: ForecastAccuracy | None = None,
) -> Forecasts:
    """`cases` are positions in the record's data, or other windows."""
    windows, positions = (
        (cases, None) if isinstance(cases, Dataset) else (record.data[cases], cases)
    )
    maps = {step: explainer.explain(windows, step - 1) for step in steps}
    if len(maps[steps[0]].channels) < windows.n_channels:
        raise WhenwhyError(f"{explainer.name} does not tell channels apart. Use another method.")
    values = record.context.decide(windows, 0).outputs.astype(float)
    low, high, promise = record.intervals(windows, values, positions)
    return Forecasts(
        roles=record.roles,
        maps=maps,
        values=values,
        low=low,
        high=high,
        promise=promise,
        accuracy=accuracy,
    )


def check_gives_maps(method: str) -> None:
    if explainer_class(method).gives != "Attribution":
        raise WhenwhyError(f"{method} gives no maps. Use a method that does, such as 'auto'.")


def method_for_lags(method: str, context: Context, data: Dataset) -> tuple[str, dict[str, Any]]:
    """A method and the options that make it tell variables apart.

    `Auto` may settle on long segments, which would hide the lags, so "auto" is the finest here.
    """
    if method != "auto":
        has_option = "per_channel" in explainer_class(method).option_names()
        return method, {"per_channel": True} if has_option else {}
    if any(offered.method == "integrated_gradients" for offered in candidates(context, data, None)):
        return "integrated_gradients", {}
    width = min(math.ceil(data.X[0].size / _MOST_OCCLUSIONS), data.X[0].shape[-1])
    return "occlusion", {"per_channel": True, "window": width, "stride": width}


def steps_ahead(horizon: int, wanted: Any = None) -> list[int]:
    if wanted is None:
        return sorted({1, max(1, horizon // 4), max(1, horizon // 2), horizon})
    steps = np.ravel(wanted).tolist()
    if not steps or not all(isinstance(step, int) and 1 <= step <= horizon for step in steps):
        raise WhenwhyError(f"ahead= must hold whole steps from 1 to {horizon}, not {wanted!r}.")
    return sorted(set(steps))


def spread_evenly(data: Dataset, count: int) -> np.ndarray:
    return np.unique(np.linspace(len(data) - 1, 0, min(count, len(data))).round().astype(int))


def _chosen(data: Dataset, cases: Any) -> np.ndarray | Dataset:
    if isinstance(cases, Dataset):
        return cases
    if isinstance(cases, Integral) or not np.size(cases) or not np.ndim(cases):
        check_count("cases", cases)
        return spread_evenly(data, int(cases))
    return by_id(data, cases)
