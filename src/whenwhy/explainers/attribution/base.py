"""What attribution methods share: the score, the baseline, and running case after case."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from whenwhy.blackbox.baselines import MOST_CANDIDATES, check_baseline
from whenwhy.blackbox.fillers import FILLERS, Rng
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.scores import SCORES
from whenwhy.context import Decisions
from whenwhy.data.series import equal_length_groups
from whenwhy.errors import WhenwhyError, check_choice, check_count
from whenwhy.explainers.base import Explainer
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.relevance import Relevance
from whenwhy.progress import progress_bar

if TYPE_CHECKING:
    from whenwhy.blackbox.network import Network

# Pairs of `(cases, channels, time)` arrays, a signal and its multiplier, whose products add up.
Factors = Iterator[tuple[np.ndarray, np.ndarray]]

_CELLS_AT_ONCE = 2**16
# Examining the model, tracing it, and reading the case's own label and confidence.
_SERIES_SCORED_TO_BEGIN = 9


@dataclass(frozen=True)
class Maps:
    """`(cases, channels or 1, time)` relevance, with one entry a case in `details` and `notes`."""

    values: np.ndarray
    details: dict[str, Any] = field(default_factory=dict)
    notes: list[str] | None = None


def joined_maps(parts: list[Maps]) -> Maps:
    """The cases of all parts, in order."""
    details = {name: [e for part in parts for e in part.details[name]] for name in parts[0].details}
    notes = [note for part in parts for note in part.notes or [""] * len(part.values)]
    return Maps(np.concatenate([part.values for part in parts]), details, notes)


@dataclass(eq=False, repr=False, kw_only=True)
class AttributionExplainer(Explainer):
    """A method that maps cases of one length, in `_attribute`.

    Args:
        score: the number explained: `"margin"` (the target's logit less the mean of the others),
            `"logit"` or `"probability"`. By default the margin if the model gives logits or
            decision scores.
    """

    gives: ClassVar[str] = "Attribution"
    result_type: ClassVar[type[Relevance]] = Attribution
    # Seeding a generator for each case is a fifth of the work of the quickest methods.
    is_random: ClassVar[bool] = True

    score: str | None = None

    def _check_options(self) -> None:
        check_choice("score", self.score, [None, *SCORES])

    @property
    def is_signed(self) -> bool:
        return True

    @property
    def network(self) -> "Network":
        network = self.context.box.network
        assert network is not None, "methods that use it declare that they need one"
        return network

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        raise NotImplementedError

    @property
    def _score_name(self) -> str:
        return self.score or self.context.box.default_score

    def _map_batch(self, decisions: Decisions) -> dict[Any, Any]:
        """The per-case fields of the result, for cases of one length."""
        game = self.context.game(decisions, self._score_name)
        may_draw = self.is_random or isinstance(getattr(self, "baseline", None), str)
        rngs = decisions.rngs(self.seed) if may_draw else []
        game, columns = self._with_baselines(game, decisions, rngs)
        maps = self._attribute(game, rngs)
        if not np.isfinite(maps.values).all():
            raise WhenwhyError(
                f"{self.name} gave NaN or infinity, so the model has no usable gradient on the way "
                "to the baseline. Try another baseline=, or method='occlusion'."
            )
        columns |= {
            "values": maps.values.astype(game.X.dtype),
            "notes": maps.notes or [""] * len(game),
        }
        return columns | {("details", name): entries for name, entries in maps.details.items()}

    def _with_baselines(
        self, game: Game, decisions: Decisions, rngs: list[Rng]
    ) -> tuple[Game, dict[Any, Any]]:
        return game, {}

    def _explain(self, decisions: Decisions) -> Relevance:
        groups = list(equal_length_groups(decisions.data.X, _CELLS_AT_ONCE))
        parts = []
        with progress_bar(len(decisions.data), self.name, "case", self.progress) as bar:
            for cases in groups:
                parts.append(self._map_batch(decisions[cases]))
                bar.update(len(cases))
        order = np.argsort(np.concatenate(groups))
        columns = {name: _packed([part[name] for part in parts], order) for name in parts[0]}
        details = {key[1]: columns.pop(key) for key in list(columns) if isinstance(key, tuple)}
        return self.result_type(
            method=self.name,
            options=self.options,
            signed=self.is_signed,
            score=self._score_name,
            details=details,
            **columns,
            **self.context.result_fields(decisions),
        )


@dataclass(eq=False, repr=False, kw_only=True)
class BaselineExplainer(AttributionExplainer):
    """A method that compares each case with a baseline.

    Args:
        baseline: what stands in for removed values: a number, one value a channel, a series,
            several series to average over, or a filler's name. By default each channel's mean,
            unless the model gives that the very class being explained.
        draws: how often a random filler is drawn.
    """

    baseline: Any = None
    draws: int = 10

    def _check_options(self) -> None:
        super()._check_options()
        check_baseline(self.baseline)
        check_count("draws", self.draws)
        follows_mask = isinstance(self.baseline, str) and FILLERS[self.baseline].from_mask
        if follows_mask and self.needs_network:
            raise WhenwhyError(
                f"baseline={self.baseline!r} fills the gaps in a series, and {self.name} needs a "
                "whole series to start from. Choose another, such as 'mean' or 'smooth'."
            )

    def spendable(self, budget: int, game: Game, least: int) -> int:
        """How many masks a case's `budget` pays for, once the other calls are set aside."""
        aside = _SERIES_SCORED_TO_BEGIN + (MOST_CANDIDATES if self.baseline is None else game.draws)
        if budget < aside + least * game.draws:
            raise WhenwhyError(
                f"budget={budget} is too small: {self.name} needs at least "
                f"{aside + least * game.draws} here. Raise it."
            )
        return (budget - aside) // game.draws

    def _with_baselines(
        self, game: Game, decisions: Decisions, rngs: list[Rng]
    ) -> tuple[Game, dict[Any, Any]]:
        game, predictions = self.context.fill(game, decisions, rngs, self.baseline, self.draws)
        fills = game.fills
        return game, {
            "baseline": [fill.references[0] for fill in fills],
            "baseline_name": [fill.words for fill in fills],
            "baseline_prediction": predictions,
        }


@dataclass(eq=False, repr=False, kw_only=True)
class ProductExplainer(AttributionExplainer):
    """A method whose map is a signal times a multiplier, which lets it be moved to other bases."""

    def factors(self, game: Game) -> Factors:
        raise NotImplementedError

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        products = (signal * multiplier for signal, multiplier in self.factors(game))
        return Maps(sum(products, np.zeros_like(game.X)))


def _packed(parts: list[Any], order: np.ndarray) -> Any:
    """The parts' entries in order: one array if they are numbers or arrays of one shape."""
    if all(isinstance(p, np.ndarray) for p in parts) and len({p.shape[1:] for p in parts}) == 1:
        return np.concatenate(parts)[order]
    entries = [entry for part in parts for entry in part]
    entries = [entries[position] for position in order]
    is_numeric = all(isinstance(entry, np.ndarray | np.generic | int | float) for entry in entries)
    return np.array(entries) if is_numeric and len({np.shape(e) for e in entries}) == 1 else entries
