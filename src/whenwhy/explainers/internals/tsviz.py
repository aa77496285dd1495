"""TSViz (Siddiqui et al., 2019): what a layer's filters respond to, and which of them matter."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.filter_removal import removal_curves, score_changes
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.gradients import batches
from whenwhy.blackbox.network import to_numpy
from whenwhy.blackbox.scores import Score
from whenwhy.blackbox.wrapping import WrappedModel
from whenwhy.context import Decisions
from whenwhy.data.dataset import as_dataset
from whenwhy.data.series import Cases, stack_if_equal
from whenwhy.data.splitting import sample
from whenwhy.errors import check_choice, check_count
from whenwhy.explainers.attribution.base import Maps, joined_maps
from whenwhy.explainers.internals.filter_clusters import cluster_filters, trace_distances
from whenwhy.explainers.internals.inversion import invert
from whenwhy.explainers.internals.layers import LayerExplainer
from whenwhy.explainers.internals.pruning import kept_filters, pruned
from whenwhy.explanations.filters import FilterSurvey, FilterViews
from whenwhy.explanations.inversion import Inversion

_SURVEYED, _CLUSTERED, _CONTROLS = 32, 12, 3


@dataclass(eq=False, repr=False, kw_only=True)
class TSViz(LayerExplainer):
    """Input saliency, with the filters that matter most and the clusters that they form.

    `survey` ranks and clusters the filters over many series, `invert` searches for an input that
    gives a wanted output, and `prune` silences the lesser filters in a copy of the model.

    Paper: Siddiqui et al., 2019 (TSViz). The method follows a summary of the paper, which itself
    could not be consulted.

    Differences: by default a filter's importance weighs its gradient by its output, since before a
    global pool and a linear head the paper's is the same for all cases of a class. Clusters are by
    complete linkage of DTW distances, cut at the best silhouette, as in the paper; here DTW keeps
    within a tenth of the length, and is averaged over up to 12 series. A removed filter's output
    is zeroed, not its weights. Inversion takes 300 steps of Adam within the background's range;
    `optimiser="descent"` is the paper's.

    Args:
        importance: of a filter. "gradient" is the paper's: the summed size of the score's
            gradient at its output. "gradient_activation" weighs that by the output, "peak" is its
            highest output (ConvTimeNet's relevance), and "ablation" is the score's change when it
            alone is silenced.
        times_input: multiply saliency by the series.
        shown: how many filters' traces each case keeps, of different clusters where it can.
    """

    name = "tsviz"

    importance: str = "gradient_activation"
    times_input: bool = False
    shown: int = 5

    def _check_options(self) -> None:
        super()._check_options()
        check_choice(
            "importance", self.importance, ["gradient", "gradient_activation", "peak", "ablation"]
        )
        check_choice("times_input", self.times_input, [True, False])
        check_count("shown", self.shown)

    def survey(self, X: Any = None, target: Any = None) -> FilterSurvey:
        """Importance, clusters and the removal check, over a sample of `X` or of the background."""
        tap, box = self.tap, self.context.box
        if X is None and target is None and "survey" in self.learned:
            return self.learned["survey"]
        data = as_dataset(self.background if X is None else X)
        if target is None and box.classes is None:
            target = 0
        chosen = sample(data.but(ids=np.arange(len(data))), _SURVEYED, self.seed).ids
        if isinstance(target, list | np.ndarray):
            target = np.asarray(target)[chosen]
        decisions = self._decide(data[chosen], target)
        importances, curves, traces = [], [], []
        for cases, batch in self._batches(decisions.data):
            score = self.context.score(decisions[cases], self._score_name)
            own, importance, _ = self._measure(batch, score)
            rngs = decisions[cases].rngs(self.seed)
            curves += list(removal_curves(tap, batch, score, importance, rngs, _CONTROLS))
            importances += list(importance)
            traces += list(own)
        active = np.any([np.ptp(own, axis=1) > 0 for own in traces], axis=0)
        some = traces[:: -(-len(traces) // _CLUSTERED)]
        clusters, linkage, silhouette = cluster_filters(
            np.mean(list(map(trace_distances, some)), axis=0), active
        )
        removal = np.mean(curves, axis=0)
        return FilterSurvey(
            layer=tap.words,
            score=self._score_name,
            n=len(traces),
            importance=np.mean(importances, axis=0),
            clusters=clusters,
            linkage=linkage,
            silhouette=silhouette,
            removal={"most": removal[0], "least": removal[1], "random": removal[2:].mean(axis=0)},
        )

    def activations(self, X: Any) -> Cases:
        """Every filter's trace: `(cases, filters, positions)`."""
        return self._for_each(X, self.tap.read)

    def filter_saliency(self, X: Any, filters: Any = None) -> Cases:
        """`(cases, filters, channels, time)`: how strongly each cell drives each filter."""

        def saliency(x: Tensor) -> Tensor:
            with self.network.differentiating():
                totals = self.tap.read(x := x.clone().requires_grad_()).sum(dim=(0, 2))
                chosen = totals if filters is None else totals[self.survey().checked(filters)]
                slopes = [torch.autograd.grad(total, x, retain_graph=True)[0] for total in chosen]
            return torch.stack([self._saliency(slope, x) for slope in slopes], dim=1)

        return self._for_each(X, saliency)

    def invert(self, wanted: Any = None, **settings: Any) -> Inversion:
        """An input that gives the `wanted` class or value, or that excites one `filter=`."""
        if settings.get("filter") is not None:
            self.survey().checked(settings["filter"])
        return invert(self.tap, self.context, wanted, seed=self.seed, **settings)

    def prune(self, keep: float | str = 0.5, *, epochs: int = 0) -> WrappedModel:
        """A copy of the model with only the most important share of filters, or with "clusters"
        one of each. For `epochs`, it then learns the original's outputs on the background."""
        check_count("epochs", epochs, least=0)
        kept = kept_filters(self.survey(), keep)
        return pruned(self.tap, self.context, kept, epochs, self.seed, self.progress)

    def _for_each(self, X: Any, read: Any) -> Cases:
        data = as_dataset(X)
        self.context.box.predict(data)  # refuses series that the model cannot take
        found: dict[int, np.ndarray] = {}
        for cases, batch in self._batches(data):
            found |= zip(cases, to_numpy(read(self.network.tensor(batch))), strict=True)
        return stack_if_equal([found[case] for case in range(len(data))])

    def _learn(self) -> dict[str, Any]:
        self.learned = {}
        return {"survey": self.survey()}

    def _saliency(self, slopes: Tensor, x: Tensor) -> Tensor:
        return (slopes * x if self.times_input else slopes).abs()

    def _measure(self, X: np.ndarray, score: Score) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The filters' traces, their importance, and the input's saliency."""
        x = self.network.tensor(X)
        traces, slopes, input_slopes = self.tap.slopes(x, score)
        if self.importance == "ablation":
            all_but_one = ~np.eye(traces.shape[1], dtype=bool)[:, None]
            importance = np.abs(score_changes(self.tap, X, score, all_but_one))
        elif self.importance == "peak":
            importance = to_numpy(traces.amax(dim=2))
        else:
            weighted = slopes if self.importance == "gradient" else slopes * traces
            importance = to_numpy(weighted.abs().sum(dim=2))
        return to_numpy(traces), importance, to_numpy(self._saliency(input_slopes, x))

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        return joined_maps([self._views(game[cases]) for cases in batches(self.network, game.X)])

    def _views(self, game: Game) -> Maps:
        traces, importance, saliency = self._measure(game.X, game.score)
        shown = np.array([self.survey().varied(own)[: self.shown] for own in importance])
        fields = np.stack(self.tap.fields(self.network.tensor(game.X[:1])))
        details = {
            "importance": importance,
            "filters": shown,
            "traces": np.take_along_axis(traces, shown[..., None], axis=1),
            "fields": [fields.astype(np.int32)] * len(game),
        }
        return Maps(saliency, details)

    def _explain(self, decisions: Decisions) -> FilterViews:
        return FilterViews(**vars(super()._explain(decisions)), survey=self.survey())
