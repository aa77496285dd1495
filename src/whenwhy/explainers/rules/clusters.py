"""Parameterized event primitives: events clustered by k-means, and counted (Mekonnen et al.)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whenwhy.data.series import Cases
from whenwhy.explanations.event_conditions import EventsInCluster, curves_of
from whenwhy.explanations.rule_tree import RuleTree, from_sklearn
from whenwhy.progress import heartbeat
from whenwhy.shapes.events import find_primitives, nearest_centre

_MOST_CLUSTERED, _MOST_SCORED = 5000, 1000
# Lloyd's algorithm stops as scikit-learn's does, for standardised points.
_MOST_ITERATIONS, _SETTLED = 300, 1e-4
_SHARE_FOR_PRUNING = 0.3


def cluster_counts(
    X: Cases, seed: int, *, most_clusters: int = 11, shortest: int = 1
) -> tuple[list[EventsInCluster], np.ndarray]:
    """A condition for each cluster of each kind and channel, and `(cases, clusters)` counts."""
    conditions, columns = [], [np.zeros((len(X), 0), int)]
    for channel in range(len(X[0])):
        for kind, events in find_primitives(curves_of(X, channel), shortest).items():
            if not len(events):
                continue
            points = events.measures.T.astype(np.float64)
            mean, scale = points.mean(axis=0), points.std(axis=0)
            scale[scale == 0] = 1
            centres = mean + scale * best_centres((points - mean) / scale, most_clusters, seed)
            nearest = nearest_centre(events, centres, scale)
            shared = {"kind": kind, "centres": centres, "scale": scale, "shortest": shortest}
            for cluster in range(len(centres)):
                conditions.append(EventsInCluster(channel=channel, cluster=cluster, **shared))
                columns.append(events.count(nearest == cluster)[:, None])
            heartbeat()
    return conditions, np.hstack(columns)


def best_centres(points: np.ndarray, most: int, seed: int) -> np.ndarray:
    """The k-means centres with the highest mean silhouette, both on random samples.

    Copies of one series share most events, so each distinct point is worked on once, by weight.
    """
    from scipy.spatial.distance import cdist
    from sklearn.cluster import kmeans_plusplus

    drawn = points[np.random.default_rng(seed).permutation(len(points))[:_MOST_CLUSTERED]]
    points, positions, weights = np.unique(drawn, return_inverse=True, return_counts=True, axis=0)
    scored, repeats = np.unique_counts(positions[:_MOST_SCORED])
    most = min(most, len(scored), repeats.sum() - 1)
    if most < 2:
        return drawn.mean(axis=0, keepdims=True)
    # Seeds are chosen one after another, so the first k of them are a seeding for k clusters.
    seeds = kmeans_plusplus(points, most, sample_weight=weights, random_state=seed)[0]
    fits = (k_means(points, weights, seeds[:k]) for k in range(2, most + 1))
    distances = cdist(points[scored], points[scored])
    return max(fits, key=lambda fit: silhouette(distances, fit[1][scored], repeats))[0]


def k_means(
    points: np.ndarray, weights: np.ndarray, centres: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The centres and each point's cluster. `KMeans` takes longer to check its input than this."""
    from scipy.cluster.vq import vq

    columns = np.array([weights, *(weights * points.T)])
    for _ in range(_MOST_ITERATIONS):
        labels = vq(points, centres, check_finite=False)[0]
        sizes, *sums = (np.bincount(labels, column) for column in columns)
        is_used = sizes > 0
        before, centres = centres, np.transpose(sums)[is_used] / sizes[is_used, None]
        if len(before) == len(centres) and np.square(centres - before).sum() <= _SETTLED:
            break
    return centres, vq(points, centres, check_finite=False)[0]


def silhouette(distances: np.ndarray, labels: np.ndarray, repeats: np.ndarray) -> float:
    """As scikit-learn's for points that come `repeats` times, from distances that all k share."""
    is_member = labels[:, None] == np.unique(labels)
    sizes = repeats @ is_member
    if len(sizes) < 2:
        return -1.0
    totals, own_size = distances @ (repeats[:, None] * is_member), is_member @ sizes
    own = totals[is_member] / np.maximum(own_size - 1, 1)
    other = np.where(is_member, np.inf, totals / sizes).min(axis=1)
    widths = (own_size > 1) * (other - own) / np.maximum(own, other).clip(1e-300)
    return float(repeats @ widths / repeats.sum())


def pruning_split(n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The series that grow the tree, and those that choose how far to prune it."""
    order, held = np.random.default_rng(seed).permutation(n), int(np.ceil(_SHARE_FOR_PRUNING * n))
    return order[held:], order[:held]


def fit_cluster_rules(
    X: Cases, targets: np.ndarray, labels: Sequence[Any] | None, most_leaves: int | None, seed: int
) -> RuleTree:
    """The published tree. `targets` are positions in `labels`, or else a regressor's values."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    conditions, counts = cluster_counts(X, seed)
    counts = np.asarray(counts if conditions else np.zeros((len(X), 1)), np.float32)
    growing, pruning = pruning_split(len(X), seed)
    kind = DecisionTreeRegressor if labels is None else DecisionTreeClassifier

    def grown(alpha: float) -> Any:
        tree = kind(max_leaf_nodes=most_leaves, ccp_alpha=max(alpha, 0), random_state=seed)
        return tree.fit(counts[growing], targets[growing])

    def error(tree: Any) -> float:
        answers, wanted = tree.predict(counts[pruning]), targets[pruning]
        return float(np.mean((answers - wanted) ** 2 if labels is None else answers != wanted))

    alphas = grown(0).cost_complexity_pruning_path(counts[growing], targets[growing]).ccp_alphas
    best = min(map(grown, np.unique([0, *alphas[:-1]])), key=error)
    return from_sklearn(
        best,
        lambda column, cut: replace(conditions[column], least=int(cut) + 1),
        None if labels is None else [labels[position] for position in best.classes_],
    )
