"""Event rules: parameterized event primitives (Mekonnen, Longo and Dondio, 2024), and beyond."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from whenwhy.context import Decisions
from whenwhy.data.dataset import Dataset
from whenwhy.data.seen import is_among, remembered
from whenwhy.data.series import fingerprints
from whenwhy.data.splitting import hold_out, sample
from whenwhy.errors import WhenwhyError, check_choice, check_count, check_number
from whenwhy.explainers.base import Explainer
from whenwhy.explainers.rules.clusters import fit_cluster_rules, pruning_split
from whenwhy.explainers.rules.local import check_targets_are_predictions
from whenwhy.explainers.rules.material import gather
from whenwhy.explainers.rules.range_rules import fit_range_rules
from whenwhy.explanations.conditions import check_whole
from whenwhy.explanations.rule_tree import RuleTree
from whenwhy.explanations.rules import FEWEST_TO_TELL, Agreement, Rules
from whenwhy.progress import progress_bar

_FEWEST_SERIES = 4
_SEARCHED_FOR_EXAMPLES = 1000


@dataclass(eq=False, repr=False, kw_only=True)
class EventRules(Explainer):
    """A small tree of rises, falls, peaks and troughs that imitates the whole model.

    It is fitted to the background, or without one to the explained series.

    Paper: Mekonnen, Longo and Dondio, 2024, "A global model-agnostic rule-based XAI method based
    on Parameterized Event Primitives for time series classifiers", doi:10.3389/frai.2024.1381921.
    Its method section could not be consulted; the details are from the authors' code.

    Differences: the default search is whenwhy's own. It counts events of smoothed curves within
    ranges of time and size, adds blends and noisy copies to the background, and improves the tree
    and its candidate conditions by turns. `preset="published"` follows the authors' code, but
    clusters at most 5,000 events and scores silhouettes on 1,000, takes each trend's own mean,
    counts 0 for a series without some kind of event, keeps k to the number of distinct events,
    starts every k from one k-means++ seeding, and follows `seed` throughout. It clusters each
    channel apart, and gives a regressor a regression tree.

    Args:
        preset: "published" clusters the events and prunes a greedy tree, as the paper does. The
            last three options do not apply to it.
        max_nodes: the most nodes, leaves included: by default 15, or about three for each
            class if there are over eight. "published" has no limit of its own.
        samples: a smaller background is made up to this many series with blends of its own, at
            most 50 for each, which the model labels. 0 makes none.
        noise: the noise that the rules should withstand, in deviations of each series.
        rounds: the most times that the candidate conditions are renewed.
    """

    name = "event_rules"
    gives = "Rules"

    preset: str | None = None
    max_nodes: int | None = None
    samples: int = 2000
    noise: float = 0.1
    rounds: int = 15

    def _check_options(self) -> None:
        check_choice("preset", self.preset, [None, "published"])
        check_count("max_nodes", self.max_nodes, least=3, optional=True)
        check_count("samples", self.samples, least=0)
        check_number("noise", self.noise)
        check_count("rounds", self.rounds)

    def _learn(self) -> dict[str, Any]:
        """The tree by output. Where a model has several, each is fitted when it is asked for."""
        box, background = self.context.box, self.context.background
        if background is None or (box.classes is None and box.width > 1):
            return {}
        return {"trees": {0: self._fit(background.data, 0)}}

    def _explain(self, decisions: Decisions) -> Rules:
        data, output = decisions.data, self._output(decisions)
        check_whole(data, "X")
        background = self.context.background
        seen = data if background is None else background.data
        # Without a background, nothing is kept from one call to the next.
        learned = {} if background is None else self.learned
        trees, estimates = (learned.setdefault(key, {}) for key in ("trees", "estimates"))
        if output not in trees:
            trees[output] = self._fit(seen, output)
        tree, fields = trees[output], self.context.result_fields(decisions)

        unseen = np.flatnonzero(~is_among(data, remembered(seen)))
        if len(unseen) >= FEWEST_TO_TELL:
            measured = Agreement.of(tree, data[unseen], fields["prediction"][unseen])
            estimated = None
        else:
            if output not in estimates:
                estimates[output] = self._estimate(tree, seen, output)
            measured, estimated = estimates[output]
        return Rules(
            method=self.name,
            options=self.options,
            tree=tree,
            measured=measured,
            estimated=estimated,
            examples=_examples(tree, sample(seen, _SEARCHED_FOR_EXAMPLES)),
            fired=tree.route(data.X),
            **fields,
        )

    def _output(self, decisions: Decisions) -> int:
        check_targets_are_predictions(self, decisions)
        if self.context.box.classes is not None:
            return 0
        if np.ptp(decisions.targets):
            raise WhenwhyError("One tree imitates one output. Give all cases the same target=.")
        return int(decisions.targets[0])

    def _ask(self, data: Dataset, output: int) -> np.ndarray:
        """Positions in the model's classes, or its values."""
        box = self.context.box
        outputs, predicted = box.predict(data)
        return outputs[:, output] if box.classes is None else predicted

    def _fit(self, data: Dataset, output: int) -> RuleTree:
        check_whole(data, "The background" if self.context.background else "X")
        if len(data) < 2:
            raise _too_few(len(data))
        ask = partial(self._ask, output=output)
        leaves = self.max_nodes and (self.max_nodes + 1) // 2
        with progress_bar(1, self.name, "tree", self.progress):
            if self.preset == "published":
                return fit_cluster_rules(data.X, ask(data), self._labels, leaves, self.seed)
            rng = np.random.default_rng(self.seed)
            material = gather(data, ask, self.samples, self.noise, rng)
            return fit_range_rules(material, self._labels, leaves, self.rounds, rng)

    @property
    def _labels(self) -> list[Any] | None:
        classes = self.context.box.classes
        return None if classes is None else classes.tolist()

    def _estimate(self, tree: RuleTree, seen: Dataset, output: int) -> tuple[Agreement, Agreement]:
        """The tree's agreement on its own series, and a second tree's on series kept from it."""
        # Copies of one series must not fall on both sides.
        seen = seen[np.unique(fingerprints(seen.X), return_index=True)[1]]
        if len(seen) < _FEWEST_SERIES:
            raise _too_few(len(seen))
        kept, held = pruning_split(len(seen), self.seed)
        if seen.spans is not None:  # nor may windows that overlap
            kept, held = (p.ids for p in hold_out(seen.but(ids=np.arange(len(seen))), self.seed))
        second, answers = self._fit(seen[kept], output), self._ask(seen, output)
        if (classes := self.context.box.classes) is not None:
            answers = classes[answers]
        return Agreement.of(tree, seen, answers), Agreement.of(second, seen[held], answers[held])


def _too_few(n: int) -> WhenwhyError:
    return WhenwhyError(
        f"Rules cannot be found and tested on {n} distinct series. Pass at least {_FEWEST_SERIES} "
        "as background=, such as the training set."
    )


def _examples(tree: RuleTree, data: Dataset) -> Dataset:
    """A series for each rule. Their times are kept only if they are the same for all."""
    examples = data[np.unique(tree.route(data.X), return_index=True)[1]]
    return examples.but(times=None) if data.shared_times is None else examples
