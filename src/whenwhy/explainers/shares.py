"""Explaining cases in shares: for several workers, or because their further inputs differ."""

import copy
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.context import Decisions, one_each
from whenwhy.explainers.workers import on_local_cores
from whenwhy.progress import progress_bar

if TYPE_CHECKING:
    from whenwhy.explainers.base import Explainer

# Several shares for each worker even out their speeds; a bound on each keeps the bar moving.
_SHARES_A_WORKER = 4
_MOST_CELLS = 2**17
_OF_THE_WHOLE_MODEL = ("Rules",)


def is_per_case(explainer: "Explainer | type[Explainer]") -> bool:
    return explainer.gives not in _OF_THE_WHOLE_MODEL


def explain_in_shares(explainer: "Explainer", decisions: Decisions) -> Any:
    if not is_per_case(explainer):
        return explainer._explain(decisions)
    data, box = decisions.data, explainer.context.box
    shares = box.further.groups(data)
    if explainer.n_jobs != 1:
        shares = _for_workers(shares, data.X[0].size, explainer.n_jobs)
    if len(shares) == 1:
        return _explain_alike(explainer, decisions)

    from whenwhy.explanations.joining import joined

    own: dict[str, Any] = {"progress": explainer.progress, "n_jobs": explainer.n_jobs}
    wanted: Any = getattr(explainer, "to", None)
    if box.classes is not None and np.ndim(wanted):  # the one option with an entry for each case
        own["to"], wanted = wanted, one_each(wanted, len(data), "to")
    tasks = (
        (decisions[cases], {"to": [wanted[i] for i in cases]} if "to" in own else {})
        for cases in shares
    )
    parts = []
    with progress_bar(len(data), explainer.name, "case", explainer.progress) as bar:
        for part in on_local_cores(explainer, _explain_share, tasks, explainer.n_jobs):
            parts.append(part)
            bar.update(len(part))
    order = np.argsort(np.concatenate(shares))
    return joined(parts, data.but(X=copy.deepcopy(data.X)), order, own)


def _for_workers(groups: list[np.ndarray], cells: int, n_jobs: int) -> list[np.ndarray]:
    from joblib import effective_n_jobs

    even = sum(map(len, groups)) / (_SHARES_A_WORKER * effective_n_jobs(n_jobs))
    size = math.ceil(min(even, _MOST_CELLS / cells))
    return [group[start : start + size] for group in groups for start in range(0, len(group), size)]


def _explain_share(explainer: "Explainer", task: tuple[Decisions, dict[str, Any]]) -> Any:
    decisions, options = task
    narrowed = copy.copy(explainer)
    vars(narrowed).update(options, progress=False, n_jobs=1)
    return _explain_alike(narrowed, decisions)


def _explain_alike(explainer: "Explainer", decisions: Decisions) -> Any:
    box = explainer.context.box
    with box.further.of(decisions.data), box.adapter.running():
        if box.further.differ_by_case:  # the answers that it remembers were for another case
            explainer.within(explainer.context)
        return explainer._explain(decisions)
