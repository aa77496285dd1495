"""Changing one stretch of a series."""

import numpy as np

from whenwhy.app.requests import Borrow, Flatten, Redraw, Scale, Shift, StretchEdit
from whenwhy.blackbox.fillers import named_fill
from whenwhy.data.dataset import Dataset
from whenwhy.data.ids import by_id
from whenwhy.data.series import mean_of_present, resample
from whenwhy.errors import WhenwhyError


def apply_edit(
    x: np.ndarray, edit: StretchEdit, data: Dataset, background: Dataset | None
) -> np.ndarray:
    """A copy of the `(channels, time)` series, equal to it outside the stretch."""
    if edit.stop > x.shape[1] or (edit.channel or 0) >= len(x):
        raise WhenwhyError(
            f"This case has {len(x)} channel(s) and steps 0 to {x.shape[1] - 1}. Stay within them."
        )
    channels = slice(None) if edit.channel is None else slice(edit.channel, edit.channel + 1)
    edited, cells = x.copy(), (channels, slice(edit.start, edit.stop))
    with np.errstate(over="ignore", invalid="ignore"):
        match edit:
            case Flatten():
                keep = np.isfinite(x)
                keep[cells] = False
                line = named_fill("interpolate", x, None, np.random.default_rng(0), draws=1)
                edited[cells] = line.apply(x, keep[None])[0][cells]
            case Shift():
                edited[cells] += edit.amount
            case Scale():
                level = mean_of_present(x[cells], axis=1)[:, None]
                edited[cells] = level + edit.factor * (x[cells] - level)
            case Redraw():
                places = np.linspace(0, len(edit.values) - 1, edit.stop - edit.start)
                edited[cells] = np.interp(places, range(len(edit.values)), edit.values)
            case Borrow():
                donors = data if edit.among == "data" else background
                edited[cells] = resample(_donor(donors, edit.source), x.shape[1])[cells]
    if np.isinf(edited).any():
        raise WhenwhyError("That makes a value too large to hold. Choose a smaller number.")
    return edited


def _donor(donors: Dataset | None, name: str) -> np.ndarray:
    if donors is None:
        raise WhenwhyError("There are no past cases. Take the stretch from one of those listed.")
    return donors.X[by_id(donors, [name])[0]]
