"""The default counterfactual: a few short stretches, copied from real series and faded in."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from whenwhy.context import Context
from whenwhy.data.splitting import sample
from whenwhy.errors import check_count
from whenwhy.explainers.counterfactuals.base import CounterfactualExplainer
from whenwhy.explainers.counterfactuals.seams import Copier, ordinary_move
from whenwhy.explainers.counterfactuals.stretches import StretchSearch
from whenwhy.explainers.counterfactuals.trial import Edit, Trial

if TYPE_CHECKING:
    from whenwhy.explainers.counterfactuals.shares import Shares

_SAMPLED = 256
_BUDGET_PER_DONOR = 12
# The mean of the nearest few is a donor too, if it keeps this share of their variation over time.
_AVERAGED, _IN_STEP = 5, 0.7


@dataclass(eq=False, repr=False, kw_only=True)
class Counterfactual(CounterfactualExplainer):
    """The smallest realistic edit that changes the answer: few stretches, in few channels.

    Stretches are copied from the nearest background series that get the wanted answer, and faded
    in at their edges. The edit grows until the answer changes, and is then trimmed. Without locks,
    bounds or a budget, a class that the background holds is always reached.

    Paper: none; the method is whenwhy's own.

    Differences: none known.

    Args:
        stretches: the most separate stretches of time to change.
        donors: how many of the nearest series with the wanted answer to copy from.
        answers: how many different edits to look for; the others are in `.alternatives`. Each
            changes other cells, or failing that uses other donors.
    """

    name = "counterfactual"
    needs_background = True

    stretches: int = 3
    donors: int = 10
    answers: int = 1

    def _check_options(self) -> None:
        check_count("stretches", self.stretches)
        check_count("donors", self.donors)
        check_count("answers", self.answers)
        super()._check_options()

    @property
    def _answers(self) -> int:
        return self.answers

    def within(self, context: Context) -> Self:
        self._shares: Shares | None = None
        return super().within(context)

    def _learn(self) -> dict[str, Any]:
        assert self.context.background is not None
        some = sample(self.context.background.data, _SAMPLED)
        return super()._learn() | {"ordinary_move": ordinary_move(some.X)}

    async def _search(self, trial: Trial) -> None:
        """A further answer leaves alone what earlier ones changed, or else takes another donor."""
        if trial.earlier:
            untouched = np.all([edit.series == trial.x for edit in trial.earlier], axis=0)
            limits = replace(trial.limits, free=trial.limits.free & untouched)
            if limits.free.any():
                await self._copy(replace(trial, limits=limits), [])
        if not trial.offers:
            await self._copy(trial, [at for edit in trial.earlier for at in edit.donors])

    async def _copy(self, trial: Trial, leave_out: list[int]) -> None:
        network, forecast = self._network(trial.x), None
        count = trial.budget.affords(self.donors, _BUDGET_PER_DONOR)
        positions, donors = await trial.donors(count, leave_out=leave_out)
        sources: list[tuple[int, ...]] = [(at,) for at in positions]
        nearest = positions[:_AVERAGED]
        centre = donors[:_AVERAGED].mean(axis=0, dtype=np.float64)
        if trial.limits.free.all():
            trial.offers.append(Edit(donors[0], sources[0]))  # if the budget pays for no better
        if _are_in_step(trial.background[nearest] / trial.scale):
            sources, donors = [*sources, tuple(nearest)], np.vstack([donors, centre[None]])
        if network and trial.references:
            from whenwhy.explainers.counterfactuals.shares import Shares

            self._shares = self._shares or Shares(network, trial.references)
            forecast = await self._shares.forecast(trial, sources)
        copier = Copier(trial.x, donors, trial.limits.free, self.learned["ordinary_move"])
        await StretchSearch(trial, copier, sources, centre, self.stretches, network, forecast).run()


def _are_in_step(donors: np.ndarray) -> bool:
    """Whether their mean still looks like one of them. Waves that are out of step cancel."""
    kept, own = donors.mean(axis=0).var(axis=-1).sum(), donors.var(axis=-1).sum() / len(donors)
    return len(donors) > 1 and bool(kept >= _IN_STEP * own)
