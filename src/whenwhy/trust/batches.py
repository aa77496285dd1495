"""Work on batches of one length, for cases of any lengths."""

import math
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.series import Cases, equal_length_batches, stack_if_equal

if TYPE_CHECKING:
    from whenwhy.blackbox.network import Network

# From the positions of some cases, and their series as one batch, to a row for each.
Work = Callable[[np.ndarray, np.ndarray], Any]

_CELLS_AT_ONCE = 2**20


def by_batch(X: Cases, work: Work) -> Any:
    """`work` on series of one length at a time, with its rows put back in order."""
    return _in_order(equal_length_batches(X, _CELLS_AT_ONCE), work)


def edited(data: Dataset, edit: Work) -> Dataset:
    """The same cases with other values, so that each keeps its label and further inputs."""
    return data.but(X=by_batch(data.X, edit))


def through(network: "Network", data: Dataset, work: Work) -> Any:
    """`by_batch` for work that runs the network itself: in its batch size, with further inputs."""
    shape = data.X[0].shape
    with network.further.of(data):
        cells = network.batch_size(shape) * math.prod(shape)
    # Closed at once, or the traceback of an error would go on holding the further inputs.
    with closing(network.further.batches(data, cells)) as batches:
        return _in_order(batches, work)


def _in_order(batches: Iterable[tuple[np.ndarray, np.ndarray]], work: Work) -> Any:
    """One array, or a list where the rows' shapes differ."""
    rows: dict[int, Any] = {}
    for cases, batch in batches:
        rows.update(zip(cases, work(cases, batch), strict=True))
    return stack_if_equal([rows[case] for case in range(len(rows))])
