"""What all results share."""

import base64
import html
import io
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from whenwhy.data.dataset import Dataset, positions
from whenwhy.data.filling import filling_in_words
from whenwhy.data.series import Cases, take
from whenwhy.explanations.usual import UsualRange
from whenwhy.storage import PathLike, Storable, write_whole

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

MOST_CASES_DESCRIBED = 10


def per_case(**settings: Any) -> Any:
    """A field with one entry for each case, or a dict of such, which indexing keeps aligned."""
    return field(metadata={"per_case": True}, **settings)


class Result(Storable):
    """Something that can be drawn, put in words, tabulated and saved."""

    def plot(self, ax: Any = None) -> "Figure":
        raise NotImplementedError

    def describe(self) -> str:
        raise NotImplementedError

    def to_frame(self) -> "pd.DataFrame":
        raise NotImplementedError

    def export(self, path: PathLike) -> Path:
        """Write the rows of `to_frame` as .csv, .parquet or .json, as the name says."""
        from whenwhy.explanations.export import exported, format_of

        return write_whole(path, exported(self, format_of(path)))

    def _repr_html_(self) -> str:
        words, url = html.escape(self.describe()).replace("\n", "<br>"), as_data_url(self.plot())
        return f'<p>{words}</p><img alt="" style="max-width:100%" src="{url}">'


def as_data_url(figure: "Figure", dpi: int = 120) -> str:
    """The figure is closed, so that a notebook does not show it a second time."""
    import matplotlib.pyplot as plt

    plt.close(figure)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=dpi, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CaseResult(Result):
    """A result with one entry for each case. `result[i]` keeps the case axis.

    Attributes:
        data: the explained series, with their ids, names, units and times.
        classes: the model's classes, or None for a regressor or forecaster.
        prediction: the model's label, or its value at the target output.
        confidence: its probability for that label, where it gives one.
        target: the class, or the output's index, that was explained.
        against: the class that the target was set against, or None.
        compared_with: the key in `usual` of the range that plots and sentences use.
    """

    method: str
    options: dict[str, Any]
    classes: np.ndarray | None
    usual: dict[str, UsualRange]
    data: Dataset = per_case()
    prediction: np.ndarray = per_case()
    confidence: np.ndarray | None = per_case()
    target: np.ndarray = per_case()
    against: list[Any] = per_case()
    compared_with: list[str | None] = per_case()

    @property
    def X(self) -> Cases:
        return self.data.X

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: Any) -> Self:
        chosen = positions(index, len(self))
        names = (spec.name for spec in fields(self) if spec.metadata.get("per_case"))
        return replace(self, **{name: _select(getattr(self, name), chosen) for name in names})

    def __repr__(self) -> str:
        return f"<{type(self).__name__} by {self.method}: {self.data.summary()}>"

    def usual_range(self, case: int) -> UsualRange | None:
        """The range to compare a case with, stretched to its length."""
        key = self.compared_with[case]
        return None if key is None else self.usual[key].stretched(self.X[case].shape[-1])

    def describe(self) -> str:
        """Plain sentences, one paragraph a case. Every number in them is measured."""
        if len(self) == 1:
            return self._paragraph(0)
        shown = range(min(len(self), MOST_CASES_DESCRIBED))
        lines = [f"Case {self.data.ids[case]}: {self._paragraph(case)}" for case in shown]
        if len(self) > len(shown):
            lines.append(
                f"{len(self) - len(shown):,} more cases follow; index the result for them."
            )
        return "\n".join(lines)

    def _paragraph(self, case: int) -> str:
        return f"{self._describe_case(case)} {filling_in_words(self.data[case])}".rstrip()

    def _describe_case(self, case: int) -> str:
        raise NotImplementedError


def _select(value: Any, chosen: np.ndarray) -> Any:
    if isinstance(value, dict):
        return {name: _select(entries, chosen) for name, entries in value.items()}
    if isinstance(value, Dataset | CaseResult):
        return value[chosen]
    return None if value is None else take(value, chosen)
