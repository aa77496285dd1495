"""Nearest examples, as the network sees them (compare Papernot and McDaniel, 2018)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np

from whenwhy.blackbox.further import in_case_order
from whenwhy.blackbox.nearest import METRICS, References, distances
from whenwhy.blackbox.scores import NO_RIVAL
from whenwhy.context import Context, Decisions
from whenwhy.data.dataset import Dataset
from whenwhy.data.labels import class_indices
from whenwhy.data.series import (
    Cases,
    equal_length_batches,
    fingerprint,
    fingerprints,
    stack_if_equal,
)
from whenwhy.errors import WhenwhyError, check_choice, check_count
from whenwhy.explainers.base import Explainer
from whenwhy.explanations.neighbours import Neighbours
from whenwhy.progress import progress_bar

_CELLS_TO_EMBED, _CELLS_TO_SEARCH = 2**13, 2**20


@dataclass(eq=False, repr=False, kw_only=True)
class NearestNeighbours(Explainer):
    """The background series most like each case, in the network's own embedding if it has one.

    With `against=`, they are taken from that class.

    Paper: none of its own. It is a generic method in the survey of Rojat et al., 2021; compare
    Papernot and McDaniel, 2018, which could not be consulted.

    Differences: none known.

    Args:
        k: how many.
        embedding: "auto" is the input to a network's last linear layer, or else the series itself,
            which is "series". It may also be a layer's name, or a function of a batch.
        metric: "cosine", "euclidean" or "dtw"; by default cosine for an embedding, else Euclidean.
        among: a class; only series that the model puts in it are taken.
        unlike: take only series that the model puts in another class than the case's.
        exclude_self: pass over a background series that is the case itself, by id and values.
    """

    name = "neighbours"
    gives = "Neighbours"
    needs_background = True

    k: int = 5
    embedding: str | Callable[[np.ndarray], Any] = "auto"
    metric: str | None = None
    among: Any = None
    unlike: bool = False
    exclude_self: bool = True

    def _check_options(self) -> None:
        check_count("k", self.k)
        check_choice("metric", self.metric, [None, *METRICS])
        check_choice("unlike", self.unlike, [True, False])
        check_choice("exclude_self", self.exclude_self, [True, False])
        if not (isinstance(self.embedding, str) or callable(self.embedding)):
            raise WhenwhyError("embedding= must be 'auto', 'series', a layer's name or a function.")
        if self.metric == "dtw" and self.embedding not in ("auto", "series"):
            raise WhenwhyError("metric='dtw' compares the series themselves. Leave out embedding=.")

    def within(self, context: Context) -> Self:
        assert context.background is not None
        self._references = References(context.background)
        return super().within(context)

    def _learn(self) -> dict[str, Any]:
        X = self._references.background.data.X
        return {"embedded": self._embed(X), "fingerprints": fingerprints(X)}

    def _embed(self, X: Cases) -> np.ndarray | None:
        """`(cases, features)`, or None where the series themselves are compared."""
        embed, network = self.embedding, self.context.box.network
        is_opaque = network is None or network.further.differ_by_case
        if embed == "series" or self.metric == "dtw" or (embed == "auto" and is_opaque):
            return None
        if isinstance(embed, str):
            if network is None:
                raise WhenwhyError(
                    f"embedding={embed!r} names a layer, and this model is not a torch network. "
                    "Use 'series' or a function."
                )
            from whenwhy.blackbox.embedding import embedder

            if (found := embedder(network, None if embed == "auto" else embed, X[0])) is None:
                return None
            embed = found
        parts = [
            (i, _rows(embed(x.copy()), len(i))) for i, x in equal_length_batches(X, _CELLS_TO_EMBED)
        ]
        if len({rows.shape[1] for _, rows in parts}) > 1:
            raise WhenwhyError("The embedding's size follows the length. Use embedding='series'.")
        return in_case_order(parts)

    def _explain(self, decisions: Decisions) -> Neighbours:
        box, background = self.context.box, self._references.background.data
        if box.classes is None and (self.among is not None or self.unlike):
            raise WhenwhyError("among= and unlike= pick classes, and this model has none.")
        is_embedded = self.learned["embedded"] is not None
        metric = self.metric or ("cosine" if is_embedded else "euclidean")
        indices: list[Any] = [None] * len(decisions.data)
        gaps = indices.copy()
        with progress_bar(len(indices), self.name, "case", self.progress) as bar:
            for case, candidates, gap in self._candidates(decisions, metric):
                nearest = self._nearest(decisions, case, candidates[np.argsort(gap, kind="stable")])
                indices[case], gaps[case] = nearest, gap[np.searchsorted(candidates, nearest)]
                bar.update()
        used = np.unique(np.concatenate(indices))
        answers = self._references.answers(used, None)
        predictions = [answers[np.searchsorted(used, own)] for own in indices]
        predictions = [
            own[:, target] if box.classes is None else box.classes[own]
            for own, target in zip(predictions, decisions.targets, strict=True)
        ]
        options = self.options | ({"embedding": "function"} if callable(self.embedding) else {})
        return Neighbours(
            method=self.name,
            options=options,
            space="embedding" if is_embedded else "series",
            metric=metric,
            indices=stack_if_equal(indices),
            distances=stack_if_equal(gaps),
            predictions=stack_if_equal(predictions),
            examples=background[used],
            example_indices=used,
            **self.context.result_fields(decisions),
        )

    def _picks_classes(self, rivals: np.ndarray) -> bool:
        return self.among is not None or self.unlike or bool(np.any(rivals != NO_RIVAL))

    def _candidates(
        self, decisions: Decisions, metric: str
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each case, the positions of series that may be its neighbours, and their distances."""
        references, data = self._references, decisions.data
        for cases, X in equal_length_batches(data.X, _CELLS_TO_SEARCH):
            rows, known = self._embed(X), self.learned["embedded"]
            if rows is None:
                rows, known = (
                    part / references.scale for part in (X, references.series(X.shape[-1]))
                )
            selves = [self._selves(data, case) for case in cases]
            is_picky = self._picks_classes(decisions.rivals[cases])
            count = len(known) if is_picky else self.k + max(map(len, selves))
            lists = _shortlists(rows, known, metric, count)
            for case, row, own, is_listed in zip(cases, rows, selves, lists, strict=True):
                is_listed[own] = False
                found = np.flatnonzero(is_listed)
                yield case, found, distances(row, known[found], metric) if len(found) else found

    def _selves(self, data: Dataset, case: int) -> list[int]:
        """Where the background holds this very case, if it is to be passed over."""
        if not self.exclude_self:
            return []
        ids = self._references.background.data.ids
        copies = np.flatnonzero(self.learned["fingerprints"] == fingerprint(data.X[case]))
        return [at for at in copies if str(ids[at]) == str(data.ids[case])]

    def _nearest(self, decisions: Decisions, case: int, order: np.ndarray) -> np.ndarray:
        among, classes = decisions.rivals[case], self.context.box.classes
        if self.among is not None and classes is not None:
            among = class_indices([self.among], classes, "among=")[0]

        def accepts(answers: np.ndarray) -> np.ndarray:
            is_unlike = answers != decisions.predicted[case]
            return ((answers == among) | (among == NO_RIVAL)) & (is_unlike | (not self.unlike))

        fitting = self._references.accepted(order, None, accepts, self.k)
        nearest = list(islice(fitting if self._picks_classes(among) else order, self.k))
        if not nearest:
            raise WhenwhyError(
                f"The background has no neighbour for case {decisions.data.ids[case]}. Add series "
                "that the model puts in the class asked for, or leave out among= and unlike=."
            )
        return np.array(nearest)


def _shortlists(
    rows: np.ndarray, known: np.ndarray, metric: str, count: int
) -> Iterator[np.ndarray]:
    """For each row, a mask of `known` that holds its `count` nearest and any that tie with them.

    A matrix product is far quicker than the distances themselves, but loses some digits.
    """
    points = np.concatenate([rows, known], dtype=float).reshape(len(rows) + len(known), -1)
    if count >= len(known) or metric == "dtw" or not np.isfinite(points).all():
        yield from (np.ones(len(known), dtype=bool) for _ in rows)
        return
    if metric == "cosine":
        points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-300)
    points -= points.mean(axis=0)
    sizes = np.einsum("ij,ij->i", points, points)
    rows, known = np.split(points, [len(rows)])
    for some in np.array_split(rows, 1 + len(rows) * len(known) // _CELLS_TO_SEARCH):
        rough = sizes[len(rows) :] - 2 * some @ known.T
        yield from rough <= np.partition(rough, count - 1)[:, [count - 1]] + 1e-10 * sizes.max()


def _rows(embedded: Any, count: int) -> np.ndarray:
    """One row a series, averaged over time where that axis remains."""
    rows = np.asarray(embedded.detach().cpu() if hasattr(embedded, "detach") else embedded)
    if rows.shape[:1] != (count,) or rows.dtype.kind not in "fiub":
        raise WhenwhyError(
            f"The embedding gave shape {rows.shape} for {count} series. It must give a row of "
            "numbers for each."
        )
    return (rows.mean(axis=-1) if rows.ndim > 2 else rows).reshape(count, -1).astype(np.float64)
