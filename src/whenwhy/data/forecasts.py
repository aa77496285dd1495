"""What the channels of a forecast's window stand for, and when its forecasts are made.

An input that is known in advance has a second channel, moved forward by the horizon, whose last
steps therefore hold its future. So a window stays one array that any model and method can take.
"""

from dataclasses import dataclass

import numpy as np

from whenwhy.data.dataset import Dataset, counted
from whenwhy.data.options import find_name
from whenwhy.data.timeline import continued
from whenwhy.errors import WhenwhyError, listed
from whenwhy.storage import Storable


def ahead(name: str, steps: int) -> str:
    """What a target, or the second channel of a known input, is called."""
    return f"{name}, {counted(steps, 'step')} ahead"


@dataclass(frozen=True)
class Roles(Storable):
    """Channels are given by position.

    Attributes:
        target: the channel whose future is forecast, or None if it is not among them.
        known: for the second channel of each known input, that input's own.
    """

    channels: tuple[str, ...]
    horizon: int
    target: int | None
    known: dict[int, int]

    @classmethod
    def of(cls, data: Dataset, horizon: int, forecast: str | int | None = None) -> "Roles":
        channels, forecast = data.channels, data.forecast if forecast is None else forecast
        if isinstance(forecast, int) and forecast in range(len(channels)):
            target: int | None = forecast
        elif forecast is None:
            target = 0 if len(channels) == 1 else None
        else:
            target = channels.index(find_name(str(forecast), channels, "channel"))
        twins = {ahead(name, horizon): own for own, name in enumerate(channels)}
        known = {twin: twins[name] for twin, name in enumerate(channels) if name in twins}
        return cls(channels, horizon, target, known)

    @property
    def subject(self) -> str:
        return "the target" if self.target is None else self.channels[self.target]

    @property
    def are_named(self) -> bool:
        """Whether the target goes by a name of the user's, as it does not in a bare array."""
        return self.target is not None and self.channels[0] not in ("signal", "channel 0")

    def check(self, data: Dataset) -> None:
        """Refuse windows that were cut for another target, or with other inputs."""
        lacking = [own for twin, own in self.known.items() if twin >= data.n_channels]
        if data.forecast is not None and self.are_named:
            horizon = len(data.targets) or self.horizon
            if (data.forecast, horizon) != (self.subject, self.horizon):
                raise WhenwhyError(
                    f"The model forecasts {ahead(self.subject, self.horizon)}, and the data was "
                    f"cut for {ahead(data.forecast, horizon)}. Give the forecast= and horizon= "
                    "that it was trained with."
                )
            lacking = [o for t, o in self.known.items() if self.channels[t] not in data.channels]
        if lacking:
            names = [self.channels[own] for own in lacking]
            raise WhenwhyError(
                f"The model needs the future values of {listed(names)}, and the data lacks them. "
                f"Load it with known={names} (--known {','.join(names)})."
            )
        if data.channels != self.channels and set(data.channels) == set(self.channels):
            raise WhenwhyError(
                f"The model takes the channels in the order {listed(self.channels, 12)}. Load the "
                "data with the same channels= and known=."
            )


def window_times(data: Dataset, case: int) -> np.ndarray:
    return np.arange(data.X[case].shape[-1]) if data.times is None else data.times[case]


def forecast_times(data: Dataset, case: int, horizon: int) -> np.ndarray:
    return continued(window_times(data, case), horizon, data.rhythm)


def extents(data: Dataset, horizon: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """When each window starts, when its forecast is made, and about when that ends.

    Cases without times of their own are taken to follow each other by one step.
    """
    if data.times is None or (data.spans is None and data.shared_times is not None):
        starts = np.arange(len(data))
        return starts, starts + data.lengths - 1, starts + data.lengths - 1 + horizon
    starts, origins = (np.array([times[end] for times in data.times]) for end in (0, -1))
    return starts, origins, origins + (origins - starts) * horizon / np.maximum(data.lengths - 1, 1)
