"""What a job's folder says about the job, so that another's results are never mixed in."""

import json
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any, Self

import joblib
import numpy as np

from whenwhy.blackbox.box import BlackBox
from whenwhy.blackbox.wrapping import wrap
from whenwhy.data.dataset import Dataset
from whenwhy.errors import WhenwhyError, gist
from whenwhy.explainers.base import Explainer
from whenwhy.storage import write_whole

FORMAT_VERSION = 1

_PROBED_CASES = 32
_NO_BEARING_ON_RESULTS = ("n_jobs", "progress", "name", "notes", "layout", "time_unit")


@dataclass(frozen=True)
class Record:
    """Digests of all that the results depend on.

    Attributes:
        answers: the model's for a few series. They tell models apart where a digest cannot see
            inside, as with a function that calls a server.
        chunks: a digest of each chunk's cases.
    """

    settings: dict[str, Any]
    answers: list[Any]
    chunks: list[str]

    @classmethod
    def of(
        cls, explainer: Explainer, first: Dataset, chunks: list[str], plan: dict[str, Any]
    ) -> Self:
        box, background = explainer.context.box, explainer.background
        said = box.adapter.layout, box.returns, box.further.names, wrap(explainer.model).classes
        settings = {
            "version of whenwhy": version("whenwhy"),
            "method": explainer.name,
            "choice of options": _digest(_relevant(explainer.options)),
            "model": _digest([box.adapter.identity(), *said]),
            "background": background and data_digest(background),
            **plan,
        }
        return cls(settings, _answers(box, first[:_PROBED_CASES]), chunks)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            content = json.loads(path.read_text())
            if content.pop("version") <= FORMAT_VERSION:
                return cls(**content)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise WhenwhyError(f"{path} is damaged ({gist(error)}). Use a new folder.") from error
        raise WhenwhyError(f"{path} comes from a newer whenwhy. Upgrade, or use a new folder.")

    def write(self, path: Path) -> None:
        write_whole(path, json.dumps({"version": FORMAT_VERSION, **asdict(self)}).encode())

    def difference(self, earlier: Self, finished: list[int]) -> str | None:
        """What sets this job apart. Cases that have no results yet may have been mended."""
        for name, value in self.settings.items():
            if earlier.settings.get(name) != value:
                return name
        if any(self.chunks[i : i + 1] != earlier.chunks[i : i + 1] for i in finished):
            return "set of series"
        is_comparable = self.chunks[0] == earlier.chunks[0]
        return None if is_comparable and _are_close(self.answers, earlier.answers) else "model"


def data_digest(data: Dataset) -> str:
    return joblib.hash(_relevant(data.to_state()), "sha1")


def _relevant(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in _NO_BEARING_ON_RESULTS}


def _digest(value: Any, seen: tuple[int, ...] = ()) -> str:
    """A function counts with its code, and with the arrays, models and functions that it names."""
    if isinstance(value, dict):
        value = {key: _digest(item, seen) for key, item in value.items()}
    elif isinstance(value, list | tuple):
        value = [_digest(item, seen) for item in value]
    elif isinstance(value, MethodType):
        value = [value.__name__, _digest(value.__self__, seen)]
    elif isinstance(value, FunctionType):
        value = id(value) in seen or _parts_of(value, (*seen, id(value)))
    elif hasattr(value, "state_dict"):  # torch's own pickles differ from run to run
        value = [_digest(weight) for weight in value.state_dict().values()]
    elif hasattr(value, "detach"):
        value = value.detach().cpu().tolist()
    elif type(value).__module__.startswith("keras"):
        value = value.get_weights()
    try:
        return joblib.hash(value, "sha1")
    except Exception:  # it cannot be pickled, so only its answers can tell
        return type(value).__name__


def _parts_of(function: FunctionType, seen: tuple[int, ...]) -> list[Any]:
    code = function.__code__
    named = [function.__globals__.get(name) for name in code.co_names]
    named += [cell.cell_contents for cell in function.__closure__ or ()]

    def counts(value: Any) -> bool:
        if isinstance(value, FunctionType):
            return value.__module__ == function.__module__
        is_model = hasattr(value, "predict") or hasattr(value, "state_dict")
        return isinstance(value, np.ndarray | float) or (is_model and not isinstance(value, type))

    constants = [value for value in code.co_consts if isinstance(value, int | float | str)]
    used = [value for value in named if counts(value)]
    return [code.co_code, constants, _digest([function.__defaults__, used], seen)]


def _answers(box: BlackBox, data: Dataset) -> list[Any]:
    answers = []
    for series in (data, data.but(X=[x[:, ::-1] for x in data.X])):
        outputs, decided = box.predict(series)
        is_label = box.output == "labels" and box.classes is not None
        answers += (
            np.asarray(box.classes)[decided].astype(str).tolist() if is_label else outputs.tolist()
        )
    return answers


def _are_close(first: list[Any], second: list[Any]) -> bool:
    """Up to the rounding of another processor or number of threads."""
    if isinstance(first[0], str) or np.shape(first) != np.shape(second):
        return first == second
    return np.allclose(first, second, rtol=0, atol=1e-4 * np.abs(first).max())
