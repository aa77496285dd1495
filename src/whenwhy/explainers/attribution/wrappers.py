"""Methods that run another attribution method."""

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, Self

import numpy as np

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game
from whenwhy.context import Context, Decisions
from whenwhy.errors import WhenwhyError, check_choice
from whenwhy.explainers.attribution import ATTRIBUTION_METHODS
from whenwhy.explainers.attribution.base import AttributionExplainer, BaselineExplainer
from whenwhy.explainers.base import Access

_CELLS_AT_ONCE = 2**18


@dataclass(eq=False, repr=False, kw_only=True)
class WrapperExplainer(BaselineExplainer):
    """A method that runs another, which shares its score and baseline. It needs what that needs.

    Args:
        base: the name of the wrapped method.
        base_options: the wrapped method's own options.
    """

    needs = "gradients"

    base: str
    base_options: dict[str, Any] | None = None

    def _check_options(self) -> None:
        super()._check_options()
        if isinstance(self.inner, WrapperExplainer):
            raise WhenwhyError(f"base={self.base!r} wraps a method itself. Name a plain one.")

    @cached_property
    def inner(self) -> AttributionExplainer:
        check_choice("base", self.base, ATTRIBUTION_METHODS)
        module, class_name = ATTRIBUTION_METHODS[self.base]
        kind = getattr(import_module(f"whenwhy.{module}"), class_name)
        own = self.base_options or {}
        if shared := own.keys() & {"score", "baseline", "draws", "against", "seed"}:
            raise WhenwhyError(f"Give {min(shared)}= to {self.name} itself, not in base_options=.")
        return kind(self.model, score=self.score, seed=self.seed, **own)

    @property
    def access(self) -> Access:
        return self.inner.access

    @property
    def _score_name(self) -> str:
        return self.inner._score_name

    def within(self, context: Context) -> Self:
        super().within(context)
        self.inner.within(context)
        return self

    @property
    def _uses_baseline(self) -> bool:
        return isinstance(self.inner, BaselineExplainer)

    def _with_baselines(
        self, game: Game, decisions: Decisions, rngs: list[Rng]
    ) -> tuple[Game, dict[Any, Any]]:
        return super()._with_baselines(game, decisions, rngs) if self._uses_baseline else (game, {})

    @staticmethod
    def portions(count: int, cells: int) -> list[np.ndarray]:
        """Positions of `count` things of so many cells each, a bounded number at a time."""
        return np.array_split(np.arange(count), min(count, -(-count * cells // _CELLS_AT_ONCE)))

    def inner_maps(self, game: Game, cases: np.ndarray, variants: np.ndarray) -> np.ndarray:
        """The wrapped method's maps of one variant of each of the `cases`."""
        # A plain method takes its randomness from the seed, so that it is the same for them all.
        return self.inner._attribute(game.varied(cases, variants), []).values
