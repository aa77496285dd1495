"""Places in a window, counted from the forecast: lag 1 is the latest value."""

import numpy as np

from whenwhy.data.forecasts import Roles
from whenwhy.explanations.wording import lasting


def by_variable(roles: Roles, cells: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
    """`(..., channels, time)` values on one axis of lags, with a known input's channels added up.

    Gives the variables, the falling lags, and `(..., variables, lags)`. A known input's future
    has lags of 0 and below.
    """
    names = [roles.channels[roles.known.get(c, c)] for c in range(len(roles.channels))]
    variables, length = list(dict.fromkeys(names)), cells.shape[-1]
    future = roles.horizon if roles.known else 0
    joined = np.zeros((*cells.shape[:-2], len(variables), length + future))
    for channel, name in enumerate(names):
        start = future if channel in roles.known else 0
        joined[..., variables.index(name), start : start + length] += cells[..., channel, :]
    return variables, np.arange(length, -future, -1), joined


def in_words(variable: str, nearest: int, farthest: int, rhythm: str | None) -> str:
    """Time is counted from the latest value, when the forecast is made."""

    def when(lag: int) -> str:
        return f"{lasting(abs(lag - 1), rhythm)} {'ahead' if lag < 1 else 'earlier'}"

    if nearest == farthest == 1:
        return f"the latest {variable}"
    if nearest == 1:
        return f"{variable} over the last {lasting(farthest, rhythm)}"
    if nearest == farthest:
        return f"{variable} {'as known for ' * (nearest < 1)}{when(nearest)}"
    return f"{variable} from {when(farthest) if farthest != 1 else 'then'} to {when(nearest)}"
