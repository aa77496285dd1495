"""Class activation maps."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.gradients import batches, gradient
from whenwhy.blackbox.graph.heads import last_convolution_block, linear_pools
from whenwhy.blackbox.graph.nodes import Node
from whenwhy.blackbox.graph.reach import reaches
from whenwhy.blackbox.network import to_numpy
from whenwhy.data.series import resample
from whenwhy.errors import WhenwhyError, check_choice
from whenwhy.explainers.attribution.base import Maps
from whenwhy.explainers.attribution.logits import LogitExplainer
from whenwhy.explainers.attribution.one_pass import OnePassExplainer, Total


@dataclass(eq=False, repr=False, kw_only=True)
class CAM(LogitExplainer):
    """The last feature maps, weighted by a linear head that reads their average over time.

    The map's mean plus `details["rest"]`, which is the bias and any other branch, is the score. It
    starts from the logits, which it finds behind a final softmax or sigmoid. For a regressor it is
    the regression activation map.

    Paper: Zhou, 2016; for series, Wang, 2017; for regression, Wolanin, 2020.

    Differences: other branches may join the linear head.
    """

    name = "cam"

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        network, length = self.network, game.X.shape[-1]
        graph = self._logit_graph(game, "grad_cam")
        pools = linear_pools(graph)
        if not pools:
            raise WhenwhyError(
                "cam needs a network that ends in an average over time and one linear layer. Use "
                "method='grad_cam' for other convolutional networks, or 'integrated_gradients'."
            )
        values, rest = np.zeros((len(game), 1, length)), np.zeros(len(game))
        with network.differentiating():
            for cases in batches(network, game.X):
                x = network.tensor(game.X[cases])
                maps = graph.run({graph.input: x}, [pool.first for pool in pools])
                given = {p.first: m for p, m in zip(pools, maps, strict=True)} | {graph.input: x}
                pooled = [value.requires_grad_() for value in graph.run(given, pools)]
                given |= dict(zip(pools, pooled, strict=True))
                scores = game.score[cases](graph.run(given, [graph.output])[0].reshape(len(x), -1))
                rest[cases] = to_numpy(scores)
                for pool, features, weights in zip(
                    pools, maps, gradient(scores.sum(), pooled), strict=True
                ):
                    curve = _weighted_over_time(features, weights, pool, len(x))
                    values[cases, 0] += resample(curve, length)
                    rest[cases] -= curve.mean(axis=1)
        return Maps(values, {"rest": rest})


def _weighted_over_time(features: Tensor, weights: Tensor, pool: Node, n: int) -> np.ndarray:
    steps = features.shape[pool.args["axis"]]
    weighted = features.movedim(pool.args["axis"], -1) * weights[..., None]
    curve = to_numpy(weighted.reshape(n, -1, steps).sum(dim=1))
    return curve * steps if pool.args["kind"] == "sum" else curve


@dataclass(eq=False, repr=False, kw_only=True)
class GradCAM(OnePassExplainer):
    """A layer's feature maps, weighted by their mean gradients; any head will do.

    A layer that keeps the channels apart gives one map for each.

    Paper: Selvaraju, 2017. The paper itself could not be consulted.

    Differences: a regressor's map keeps its sign.

    Args:
        layer: a submodule's name; by default the last convolutional block, after its activation.
        relu: keep only what supports the target. By default on for classifiers.
    """

    name = "grad_cam"
    needs = "layers"

    layer: str | None = None
    relu: bool | None = None

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("relu", self.relu, [None, True, False])

    @property
    def is_signed(self) -> bool:
        return self.context.box.classes is None if self.relu is None else not self.relu

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        values = self._passed(game)
        values = values if self.is_signed else np.maximum(values, 0)
        return Maps(resample(values, game.X.shape[-1]))

    def _activations(self, x: Tensor) -> tuple[Tensor, Tensor, int | None]:
        """The outputs, the layer's activations, and their time axis if the graph tells it."""
        if self.layer is not None:
            return *self.network.with_activations(x, self.layer), None
        graph = self.network.graph(x)
        block = graph and last_convolution_block(graph)
        if graph and block:
            outputs, features = graph.run({graph.input: x}, [graph.output, block])
            return outputs, features, reaches(graph)[block].axis
        if (layer := self.network.last_convolution()) is None:
            raise WhenwhyError(
                "grad_cam needs a convolution over time, and this network has none. "
                "Use method='integrated_gradients'."
            )
        return *self.network.with_activations(x, layer), None

    def _pass(self, x: Tensor, total: Total) -> np.ndarray:
        outputs, features, axis = self._activations(x)
        if features.ndim not in (3, 4) or len(features) != len(x):
            raise WhenwhyError(
                f"Layer {self.layer!r} gives shape {tuple(features.shape)}, not feature maps over "
                "time. Name a convolutional layer."
            )
        slopes = gradient(total(outputs), [features])[0]
        weights = slopes.mean(dim=tuple(range(2, features.ndim)), keepdim=True)
        maps = torch.sum(weights * features, dim=1)
        if maps.ndim == 2:
            return to_numpy(maps[:, None])
        channels = x.shape[1]
        if axis == 2 or (axis is None and maps.shape[1] not in (1, channels)):
            maps = maps.transpose(1, 2)
        return to_numpy(maps if maps.shape[1] == channels else maps.sum(dim=1, keepdim=True))
