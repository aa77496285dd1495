"""Finding cases by the ids that people type."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.labels import find_label
from whenwhy.errors import WhenwhyError, listed


def by_id(data: Dataset, ids: Iterable[Any]) -> np.ndarray:
    """The position of each. Only an id that is spelled loosely costs a search through all."""
    names, first, counts = np.unique(data.ids.astype(str), return_index=True, return_counts=True)
    exact = dict(zip(names[counts == 1].tolist(), first[counts == 1].tolist(), strict=True))
    found = {i: exact[str(i)] if str(i) in exact else find_label(i, data.ids) for i in ids}
    if missing := [name for name, position in found.items() if position is None]:
        raise WhenwhyError(
            f"No single case has the id {listed(missing, 5)}. Choose from {listed(data.ids, 10)}."
        )
    return np.array(list(found.values()))
