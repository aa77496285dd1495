"""What these classifiers share: a reader that accounts for its logits, and its summary."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from whenwhy.blackbox.scores import Score
from whenwhy.context import Decisions
from whenwhy.data.dataset import Dataset
from whenwhy.data.splitting import sample
from whenwhy.explanations.focus import Focus
from whenwhy.explanations.result import Result
from whenwhy.models.accounts import Account, SelfExplaining
from whenwhy.models.estimator import NetworkClassifier
from whenwhy.models.layers import Standardise

Findings = dict[str, Any]

_CASES_SUMMARISED = 500
_ONLY_ATTENTION = "This is attention: the same for any class, and not always what decides."


class Reader(nn.Module):
    """A network on standardised series."""

    def read(self, x: Tensor, *further: Tensor) -> tuple[Tensor, ...]:
        """The logits, and then what the account is made from."""
        raise NotImplementedError

    def forward(self, x: Tensor, *further: Tensor) -> Tensor:
        return self.read(x, *further)[0]

    def account(self, asked: Tensor, x: Tensor, *further: Tensor) -> dict[str, Tensor]:
        """Each case's map as "values", and other findings. `asked` weighs its logits."""
        raise NotImplementedError


class Scaled(nn.Module):
    def __init__(self, channels: int, reader: Reader) -> None:
        super().__init__()
        self.standardise, self.reader = Standardise(channels), reader

    def forward(self, x: Tensor, *further: Tensor) -> Tensor:
        return self.reader(self.standardise(x), *further)


@dataclass(eq=False, repr=False, kw_only=True)
class AccountingNetwork(SelfExplaining, NetworkClassifier):
    """A network that accounts for its own logits.

    An attention map sums to 1. An additive map plus `details["rest"]` is the score. The summary is
    worked out on up to 500 training cases, and saved with the model.

    Args:
        width: the filters or units of a layer.
    """

    account_is_signed = False

    width: int = 32

    def _reader(self, channels: int, length: int, outputs: int) -> Reader:
        raise NotImplementedError

    def _words(self, found: Findings, case: Dataset) -> str:
        """What the reader of one case's map should know beside it."""
        return ""

    def _remark(self, details: Findings) -> str:
        """What the summary says of this model alone, from its accounts of many cases."""
        return ""

    def _summarise(self, data: Dataset) -> Result:
        accounts = self.explain(data)
        return Focus.of(accounts, self._remark(accounts.details))

    def _assemble(self, sizes: tuple[int, int, int]) -> None:
        self.sizes_ = sizes
        self.module_: Any = Scaled(sizes[0], self._reader(*sizes))

    def _fit(self, data: Dataset) -> None:
        super()._fit(data)
        self.take_stock(data)

    def take_stock(self, data: Dataset) -> None:
        """Work out the summary on these cases, so that the model need not keep them."""
        self.summary_ = self._summarise(sample(data, _CASES_SUMMARISED, self.seed))

    def _accounts(self, decisions: Decisions, score: Score) -> list[Account]:
        data, accounts = self._accepted(decisions.data), []
        caveat = "" if self.account_is_signed else _ONLY_ATTENTION
        for case, found in zip(data, self._findings(data, score.weights), strict=True):
            words = f"{caveat} {self._words(found, case)}".strip()
            accounts.append(Account(found.pop("values"), words, found))
        return accounts

    def _findings(self, data: Dataset, asked: np.ndarray) -> list[Findings]:
        """What the reader's `account` says of each case."""
        findings = {}

        def account(cases: np.ndarray, x: Tensor, *further: Tensor) -> None:
            standard = self.module_.standardise(x)
            batch = self.module_.reader.account(x.new_tensor(asked[cases]), standard, *further)
            for row, case in enumerate(cases):
                findings[case] = {name: part[row].cpu().numpy()[()] for name, part in batch.items()}

        self._in_batches(data, account)
        return [findings[case] for case in range(len(data))]


def last_seen(x: Tensor) -> tuple[Tensor, Tensor]:
    """At each step the latest value that is not NaN, and its age; before the first, 0 and inf."""
    steps = torch.arange(x.shape[-1], device=x.device)
    latest = torch.where(x.isnan(), -1, steps).cummax(dim=-1).values
    age = torch.where(latest < 0, torch.inf, (steps - latest).to(x.dtype))
    return x.nan_to_num().gather(-1, latest.clamp(min=0)), age


def real_steps(x: Tensor) -> Tensor:
    """`(cases, steps)`: false for padding, which is whatever follows a case's last value."""
    steps = torch.arange(x.shape[-1], device=x.device)
    return steps <= (steps * ~x.isnan().all(dim=1)).amax(dim=1, keepdim=True)
