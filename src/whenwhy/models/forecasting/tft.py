"""The temporal fusion transformer (Lim et al., 2021)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from whenwhy.data.dataset import Dataset
from whenwhy.errors import WhenwhyError
from whenwhy.models.blocks import GatedResidual, GatedSkip, SelfAttention
from whenwhy.models.forecasting.attending import AttendingForecaster, Weights
from whenwhy.models.forecasting.selection import VariableSelection
from whenwhy.models.options import ranged


class TFTCore(nn.Module):
    """`inputs` lists the channels of each kind that there are: "static", "past" and "future"."""

    def __init__(self, model: "TFT", length: int, horizon: int) -> None:
        super().__init__()
        width, dropout = model.width, model.dropout
        self.inputs, self.horizon = model.inputs_, horizon
        self.median = list(model.quantiles).index(0.5)
        context = width if "static" in self.inputs else 0
        self.select = nn.ModuleDict(
            {
                kind: VariableSelection(len(rows), width, 0 if kind == "static" else context)
                for kind, rows in self.inputs.items()
            }
        )
        self.contexts = nn.ModuleList(
            GatedResidual(width, width, width, dropout=dropout) for _ in range(4 if context else 0)
        )
        self.positions = nn.Parameter(torch.randn(length + horizon, width) / 2)
        self.encoder = nn.LSTM(width, width, batch_first=True)
        self.decoder = nn.LSTM(width, width, batch_first=True)
        self.after_lstm = GatedSkip(width, width, dropout)
        self.enrich = GatedResidual(width, width, width, context=context, dropout=dropout)
        keys = max(1, width // model.heads)
        self.attention = SelfAttention(width, keys, keys, heads=model.heads, causal=True)
        self.after_attention = GatedSkip(width, width, dropout)
        self.think = GatedResidual(width, width, width, dropout=dropout)
        self.after_all = GatedSkip(width, width)
        self.head = nn.Linear(width, len(model.quantiles))
        with torch.no_grad():  # the quantiles start in order, or sorting would shuffle their roles
            self.head.weight[:] = self.head.weight[0].clone()
            self.head.bias[:] = torch.tensor(model.quantiles).logit() / 2

    def forward(self, z: Tensor) -> Tensor:
        return self.attend(z)[0][..., self.median]

    def attend(self, z: Tensor) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """`(cases, horizon, quantiles)` forecasts, the attention, and the selection weights."""
        horizon, chosen = self.horizon, {}
        to_select = to_enrich = state = None
        if "static" in self.inputs:
            static, chosen["static"] = self.select["static"](z[:, self.inputs["static"], -1])
            to_select, to_enrich, *first = (part(static)[:, None] for part in self.contexts)
            state = tuple(part.transpose(0, 1).contiguous() for part in first)
        past, chosen["past"] = self.select["past"](z[:, self.inputs["past"]].mT, to_select)
        future = past.new_zeros(len(z), horizon, past.shape[-1])
        if "future" in self.inputs:
            known = z[:, self.inputs["future"], -horizon:].mT
            future, chosen["future"] = self.select["future"](known, to_select)
        selected = torch.cat([past, future], dim=1) + self.positions
        encoded, state = self.encoder(selected[:, :-horizon], state)
        decoded = self.decoder(selected[:, -horizon:], state)[0]
        local = self.after_lstm(torch.cat([encoded, decoded], dim=1), selected)
        enriched = self.enrich(local, to_enrich)
        gathered, attention = self.attention(enriched, last=horizon)
        fused = self.think(self.after_attention(gathered, enriched[:, -horizon:]))
        forecasts = self.head(self.after_all(fused, local[:, -horizon:]))
        return forecasts.sort(dim=-1).values, attention, chosen  # so that quantiles never cross


@dataclass(eq=False, repr=False, kw_only=True)
class TFT(AttendingForecaster):
    """The temporal fusion transformer: quantiles from static, past and known-future inputs.

    `.predict` gives the median, and `.predict_quantiles` all of them. A channel is static if it
    never changes within a training window. The map is each step's attention times the selection
    weights at that step; it speaks only of what the network adds to a linear forecast.

    Paper: Lim, 2021, temporal fusion transformer. Only its abstract and the authors' settings
    could be consulted.

    Differences: positions are learned. The linear layers after an embedding are merged with it.
    Static inputs are numbers. It is 16 wide, where the published one is 160. The network corrects
    a linear forecast.

    Args:
        learning_rate: the optimiser's highest rate.
        width: of every hidden layer.
        heads: of the attention. They share their values, so one matrix describes the layer.
        dropout: the share dropped in the gated layers.
        quantiles: rising shares between 0 and 1, with 0.5 among them.
    """

    learning_rate: float = 0.01
    width: int = 16
    heads: int = 2
    dropout: float = ranged(0.1, 0, 1)
    quantiles: tuple[float, ...] = (0.1, 0.5, 0.9)

    @torch.no_grad()
    def predict_quantiles(self, X: Any) -> np.ndarray:
        """`(cases, horizon, quantiles)`."""
        forecasts = [
            self._unscaled((start[..., None] + self.core.attend(z)[0]).mT).swapaxes(1, 2)
            for _, z, start in self._batches(self._accepted(X))
        ]
        return np.concatenate(forecasts)

    def _check_options(self) -> None:
        super()._check_options()
        levels = np.ravel(self.quantiles)
        if 0.5 not in levels.tolist() or not np.all(np.diff([0, *levels, 1]) > 0):
            raise WhenwhyError(
                f"quantiles= must rise from above 0 to below 1 and hold 0.5, not {self.quantiles}."
            )

    def _find_roles(self, data: Dataset) -> None:
        super()._find_roles(data)
        roles, is_constant = self.roles_, ~np.ptp(data.X, axis=2).any(axis=0)
        varying = {roles.target, *roles.known, *roles.known.values()}
        static = [c for c in np.flatnonzero(is_constant).tolist() if c not in varying]
        past = [c for c in range(data.n_channels) if c not in (*static, *roles.known)]
        if not past:  # as in windows of one step
            static, past = [], static
        kinds = {"static": static, "past": past, "future": list(roles.known)}
        self.inputs_ = {kind: rows for kind, rows in kinds.items() if rows}

    def _core(self, channels: int, length: int, horizon: int) -> nn.Module:
        return TFTCore(self, length, horizon)

    def _core_loss(self, z: Tensor, y: Tensor) -> Tensor:
        errors, levels = y[..., None] - self.core.attend(z)[0], y.new_tensor(self.quantiles)
        return torch.maximum(levels * errors, (levels - 1) * errors).mean()

    def _variable_names(self) -> dict[str, list[str]]:
        roles = self.roles_
        return {
            kind: [roles.channels[roles.known.get(row, row)] for row in rows]
            for kind, rows in self.inputs_.items()
        }

    def _weights(self, z: Tensor, ahead: Tensor) -> Weights:
        _, attention, chosen = self.core.attend(z)
        horizon, cells = self.roles_.horizon, torch.zeros_like(z)
        asked = attention[torch.arange(len(z)), ahead, None]
        cells[:, self.inputs_["past"]] = asked[..., :-horizon] * chosen["past"].mT
        if "future" in chosen:
            cells[:, self.inputs_["future"], -horizon:] = (
                asked[..., -horizon:] * chosen["future"].mT
            )
        return Weights(cells, attention, chosen)
