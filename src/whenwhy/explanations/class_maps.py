"""`ClassMaps`: where each class is usually decided."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.data.dataset import Dataset, counted
from whenwhy.data.labels import class_indices, find_label
from whenwhy.data.series import aligned, mean_of_present, take
from whenwhy.errors import WhenwhyError, check_choice
from whenwhy.explanations.relevance import ALL_CHANNELS
from whenwhy.explanations.result import Result
from whenwhy.explanations.stretches import strongest_stretches
from whenwhy.explanations.wording import class_name, percent, span
from whenwhy.storage import Storable

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from whenwhy.explanations.attribution import Attribution

_THIRDS = (
    "lowest third of predictions",
    "middle third of predictions",
    "highest third of predictions",
)


@dataclass(frozen=True, eq=False)
class ClassMap(Storable):
    """One class's maps and series, averaged. `members` are its cases' positions in the result."""

    mean: np.ndarray
    std: np.ndarray
    series: Dataset
    members: np.ndarray

    @property
    def count(self) -> int:
        return len(self.members)


@dataclass(frozen=True, eq=False)
class ClassMaps(Result, Mapping[Any, ClassMap]):
    """Average maps by label. A regressor's cases are grouped by thirds of its predictions.

    Series of unequal length are stretched to their median length first. Averaging blurs a
    pattern whose position varies.
    """

    maps: dict[Any, ClassMap]
    signed: bool
    is_regression: bool

    def __getitem__(self, label: Any) -> ClassMap:
        index = find_label(label, np.array(list(self.maps)))
        if index is None:
            raise KeyError(label)
        return list(self.maps.values())[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.maps)

    def __len__(self) -> int:
        return len(self.maps)

    def direction(self, label: Any) -> int:
        return -1 if self.is_regression and self[label].mean.sum() < 0 else 1

    def title(self, label: Any) -> str:
        return f"{class_name(label)} ({counted(self[label].count, 'case')})"

    def where(self, label: Any) -> str:
        entry = self[label]
        stretches = strongest_stretches(self.direction(label) * entry.mean.sum(axis=0))
        if not stretches:
            return "On average, no stretch stands out."
        main = stretches[0]
        return (
            f"On average, the evidence is strongest in "
            f"{span(entry.series, 0, main.start, main.stop)} ({percent(main.share)} of it)."
        )

    def describe(self) -> str:
        return "\n".join(f"{self.title(label)}: {self.where(label)}" for label in self)

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        def table(label: Any, entry: ClassMap) -> pd.DataFrame:
            channel, step = np.indices(entry.mean.shape).reshape(2, -1)
            series, is_shared = entry.series, len(entry.mean) < entry.series.n_channels
            names = np.array([ALL_CHANNELS] if is_shared else series.channels)
            place = {"class": label, "channel": names[channel], "step": step}
            place |= {"time": series.times[0][step]} if series.times else {}
            place |= {"count": entry.count}
            return pd.DataFrame(place | {"mean": entry.mean.ravel(), "std": entry.std.ravel()})

        return pd.concat([table(*item) for item in self.maps.items()], ignore_index=True)

    def plot(self, ax: Any = None) -> "Figure":
        """Each class's average series, coloured by its average map."""
        from whenwhy.explanations.attribution_plot import plot_class_maps

        return plot_class_maps(self, ax)


def average_by_class(result: "Attribution", absolute: bool, only: str | None) -> ClassMaps:
    check_choice("only", only, [None, "right", "wrong"])
    labels, group = _groups(result)
    if only:
        if result.data.labels is None or result.classes is None:
            raise WhenwhyError("only= needs a classifier, and a Dataset with the true labels.")
        truth = result.classes[class_indices(result.data.labels, result.classes, "The label")]
        group = np.where((truth == result.prediction) == (only == "right"), group, -1)
    members = {label: np.flatnonzero(group == index) for index, label in enumerate(labels)}
    maps = {
        label: average_of(result, cases, absolute) for label, cases in members.items() if len(cases)
    }
    if not maps:
        raise WhenwhyError(f"No case was predicted {only}. Leave out only=.")
    return ClassMaps(maps, result.signed and not absolute, result.classes is None)


def _groups(result: "Attribution") -> tuple[list[Any], np.ndarray]:
    if result.classes is not None:
        return result.classes.tolist(), class_indices(result.target, result.classes, "The target")
    bounds = np.quantile(result.prediction, [1 / 3, 2 / 3])
    return list(_THIRDS), np.searchsorted(bounds, result.prediction)


def average_of(result: "Attribution", members: np.ndarray, absolute: bool = False) -> ClassMap:
    data = result.data[members]
    length = int(np.median(data.lengths))
    maps = aligned(take(result.values, members), length)
    maps = np.abs(maps) if absolute else maps
    series = mean_of_present(aligned(data.X, length), axis=0)
    names: dict[str, Any] = {"channels": data.channels, "units": data.units}
    average = Dataset(series[None], times=data.shared_times, time_unit=data.time_unit, **names)
    return ClassMap(maps.mean(axis=0), maps.std(axis=0), average, members)
