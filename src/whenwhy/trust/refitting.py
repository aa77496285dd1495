"""Training a fresh copy of the user's estimator, which is itself never touched."""

from dataclasses import replace
from typing import Any

import numpy as np

from whenwhy.blackbox.adapter import Adapter, Layout
from whenwhy.blackbox.wrapping import WrappedModel, wrap
from whenwhy.data.dataset import Dataset
from whenwhy.data.series import Cases
from whenwhy.errors import WhenwhyError, gist
from whenwhy.storage import Storable
from whenwhy.trust.probe import NotPossible


def is_estimator(model: Any) -> bool:
    return all(hasattr(wrap(model).model, name) for name in ("fit", "get_params"))


def is_untrained(model: Any) -> bool:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    if not is_estimator(model):
        return False
    try:
        check_is_fitted(wrap(model).model)
    except NotFittedError:
        return True
    return False


def training_layout(model: Any) -> Layout:
    """What the user said; else series for an estimator that takes them, and a table for others."""
    from sklearn.utils import get_tags

    wrapped = wrap(model)
    first = wrapped.model
    while hasattr(first, "steps"):
        first = first.steps[0][1]
    takes_series = hasattr(first, "__sklearn_tags__") and get_tags(first).input_tags.three_d_array
    return wrapped.layout or ("channels_first" if takes_series else "flat")


def laid_out(data: Dataset, model: Any, layout: Layout) -> Cases | Dataset:
    """Our own models get the `Dataset`, which has a forecast's target and any further inputs."""
    if isinstance(model, Storable):
        return data
    if layout == "channels_first":
        return data.X
    if not isinstance(data.X, np.ndarray):
        raise WhenwhyError("This model needs series of one length. FCN takes any.")
    adapter = Adapter(np.asarray)
    adapter.layout = layout
    return adapter.lay_out(data.X)


def refitted(model: Any, data: Dataset, layout: Layout, seed: int | None = None) -> WrappedModel:
    """A copy of `model` trained on `data`; with `seed` in place of its own seeds, if given."""
    from sklearn.base import clone

    if not is_estimator(model):
        raise NotPossible("This needs an estimator that can be trained again, with .fit(X, y).")
    if data.y is None:
        raise NotPossible("Training needs labels or targets, and the series have none.")
    wrapped = wrap(model)
    copy = clone(wrapped.model)
    if seed is not None:
        seeds = [name for name in copy.get_params() if name.endswith(("seed", "random_state"))]
        if not seeds:
            raise NotPossible("The model has no seed or random_state to vary.")
        copy.set_params(**dict.fromkeys(seeds, seed))
    try:
        copy.fit(laid_out(data, copy, layout), data.y)
    except WhenwhyError:
        raise
    except Exception as error:
        raise WhenwhyError(
            f"Training {type(copy).__name__} failed ({gist(error)}). If it expects other axes, "
            "say so with ww.wrap(model, layout=...)."
        ) from error
    return replace(wrapped, model=copy, layout=layout)
