"""Nearest examples, as the network sees them (compare Papernot and McDaniel, 2018)."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np

from whenwhy.blackbox.nearest import METRICS, References, distances
from whenwhy.blackbox.scores import NO_RIVAL
from whenwhy.context import Context, Decisions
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

_CELLS_AT_ONCE = 2**13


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
    gives: ClassVar[str] = "Neighbours"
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
            (i, _rows(embed(x.copy()), len(i))) for i, x in equal_length_batches(X, _CELLS_AT_ONCE)
        ]
        if len({rows.shape[1] for _, rows in parts}) > 1:
            raise WhenwhyError("The embedding's size follows the length. Use embedding='series'.")
        order = np.argsort(np.concatenate([cases for cases, _ in parts]))
        return np.concatenate([rows for _, rows in parts])[order]

    def _explain(self, decisions: Decisions) -> Neighbours:
        box, background = self.context.box, self._references.background.data
        if box.classes is None and (self.among is not None or self.unlike):
            raise WhenwhyError("among= and unlike= pick classes, and this model has none.")
        known = self.learned["embedded"]
        embedded = None if known is None else self._embed(decisions.data.X)
        metric = self.metric or ("euclidean" if embedded is None else "cosine")
        indices, gaps, predictions = [], [], []
        with progress_bar(len(decisions.data), self.name, "case", self.progress) as bar:
            for case, x in enumerate(decisions.data.X):
                if embedded is None:
                    gap = self._references.distances(x, metric)
                else:
                    gap = distances(embedded[case], known, metric)
                nearest = self._nearest(decisions, case, np.argsort(gap, kind="stable"))
                answers = self._references.answers(nearest, None)
                indices.append(nearest)
                gaps.append(gap[nearest])
                if box.classes is None:
                    predictions.append(answers[:, decisions.targets[case]])
                else:
                    predictions.append(box.classes[answers])
                bar.update()
        used = np.unique(np.concatenate(indices))
        options = self.options | ({"embedding": "function"} if callable(self.embedding) else {})
        return Neighbours(
            method=self.name,
            options=options,
            space="series" if embedded is None else "embedding",
            metric=metric,
            indices=stack_if_equal(indices),
            distances=stack_if_equal(gaps),
            predictions=stack_if_equal(predictions),
            examples=background[used],
            example_indices=used,
            **self.context.result_fields(decisions),
        )

    def _nearest(self, decisions: Decisions, case: int, order: np.ndarray) -> np.ndarray:
        background, classes = self._references.background.data, self.context.box.classes
        if self.exclude_self:
            is_self = self.learned["fingerprints"] == fingerprint(decisions.data.X[case])
            is_self &= background.ids.astype(str) == str(decisions.data.ids[case])
            order = order[~is_self[order]]
        among = decisions.rivals[case]
        if self.among is not None and classes is not None:
            among = class_indices([self.among], classes, "among=")[0]

        def accepts(answers: np.ndarray) -> np.ndarray:
            if classes is None:
                return np.ones(len(answers), dtype=bool)
            is_unlike = answers != decisions.predicted[case]
            return ((answers == among) | (among == NO_RIVAL)) & (is_unlike | (not self.unlike))

        nearest = list(islice(self._references.accepted(order, None, accepts, self.k), self.k))
        if not nearest:
            raise WhenwhyError(
                f"The background has no neighbour for case {decisions.data.ids[case]}. Add series "
                "that the model puts in the class asked for, or leave out among= and unlike=."
            )
        return np.array(nearest)


def _rows(embedded: Any, count: int) -> np.ndarray:
    """One row a series, averaged over time where that axis remains."""
    rows = np.asarray(embedded.detach().cpu() if hasattr(embedded, "detach") else embedded)
    if rows.shape[:1] != (count,) or rows.dtype.kind not in "fiub":
        raise WhenwhyError(
            f"The embedding gave shape {rows.shape} for {count} series. It must give a row of "
            "numbers for each."
        )
    return (rows.mean(axis=-1) if rows.ndim > 2 else rows).reshape(count, -1).astype(np.float64)
