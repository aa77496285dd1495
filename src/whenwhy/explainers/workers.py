"""A fitted explainer in other processes. Each unpacks it, and the model with it, only once."""

import io
import pickle
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.blackbox.wrapping import wrap
from whenwhy.errors import WhenwhyError, check_count, gist

if TYPE_CHECKING:
    from whenwhy.explainers.base import Explainer

# `work(explainer, task)` must be importable, or a partial of such a function.
Work = Callable[[Any, Any], Any]

_unpacked: dict[str, "Explainer"] = {}
# Hooks, held inputs and Numba's kernels do not bear two threads of one worker.
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Parcel:
    """`content` is an array, since joblib shares a large one through a file, written once."""

    name: str
    content: np.ndarray


def check_n_jobs(n_jobs: Any) -> None:
    if n_jobs != -1:
        check_count("n_jobs", n_jobs)


def pack(explainer: "Explainer") -> Parcel:
    import cloudpickle

    is_copied = explainer.context.box.adapter.is_self_contained
    original = wrap(explainer.model).model

    class Packer(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if is_copied and value is original:
                return _Absent, ()
            # torch's parametrisations, such as weight norm, refuse pickle for the sake of their
            # generated classes, which cloudpickle can send.
            is_generated = type(value).__module__ == "torch.nn.utils.parametrize"
            if is_generated and hasattr(value, "parametrizations"):
                return object.__new__, (type(value),), vars(value)
            return super().reducer_override(value)

    content = io.BytesIO()
    try:
        Packer(content).dump(explainer)
    except Exception as error:
        raise WhenwhyError(
            f"The model cannot be sent to other processes ({gist(error)}). Leave out n_jobs= and "
            "scheduler=, or pass a function from a module that they can import."
        ) from error
    return Parcel(uuid.uuid4().hex, np.frombuffer(content.getbuffer(), np.uint8))


class _Absent:
    """Stands in for the user's own model where the adapter's copy is all that is needed."""

    def __call__(self, X: Any) -> Any:
        raise AssertionError("only the adapter runs the model")


def work_on(parcel: Parcel, work: Work, task: Any) -> Any:
    """What a worker runs."""
    with _one_at_a_time:
        if parcel.name not in _unpacked:
            _unpacked.clear()
            try:
                _unpacked[parcel.name] = pickle.loads(parcel.content.data)
            except Exception as error:
                raise WhenwhyError(
                    f"A worker cannot open the model ({gist(error)}). Give the workers the same "
                    "packages, and the modules that define the model."
                ) from error
        return work(_unpacked[parcel.name], task)


def on_local_cores(
    explainer: "Explainer", work: Work, tasks: Iterable[Any], n_jobs: int
) -> Iterator[Any]:
    """The results in the tasks' order. Tasks are drawn only as workers come free."""
    if n_jobs == 1:
        return (work(explainer, task) for task in tasks)
    from joblib import Parallel, delayed

    parcel = pack(explainer)
    calls = (delayed(work_on)(parcel, work, task) for task in tasks)
    return Parallel(n_jobs, return_as="generator", batch_size=1)(calls)
