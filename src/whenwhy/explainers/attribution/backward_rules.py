"""Methods that hand the score back through the network by rules of their own."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.gradients import batches, gradient
from whenwhy.blackbox.graph.nodes import Graph, Node, Rule
from whenwhy.blackbox.graph.relevance import after_scaling, deeplift_rule, lrp_rule, without_a_rule
from whenwhy.blackbox.network import to_numpy
from whenwhy.blackbox.scores import Score
from whenwhy.errors import WhenwhyError, check_choice, check_number
from whenwhy.explainers.attribution.base import BaselineExplainer, Factors, Maps, ProductExplainer
from whenwhy.explainers.attribution.logits import LogitExplainer


@dataclass(eq=False, repr=False, kw_only=True)
class RuleExplainer(ProductExplainer, LogitExplainer):
    def _graph(self, game: Game) -> Graph:
        graph = self._logit_graph(game, "integrated_gradients")
        if ruleless := without_a_rule(graph):
            raise WhenwhyError(
                f"{self.name} has no rule for the network's {', '.join(ruleless)}. "
                "Use method='integrated_gradients', which needs only gradients."
            )
        return graph


def _multipliers(
    graph: Graph, start: Node, x: Tensor, score: Score, rule: Rule
) -> tuple[np.ndarray, np.ndarray]:
    """The changed gradient at `start`, whose value is `x`, and the scores."""
    logits = graph.run({start: x.requires_grad_()}, [graph.output], rule)[0]
    scores = score(logits.reshape(len(x), -1))
    return to_numpy(gradient(scores.sum(), [x])[0]), to_numpy(scores)


@dataclass(eq=False, repr=False, kw_only=True)
class LRP(RuleExplainer):
    """The score, handed back layer by layer in proportion to contributions.

    It passes through affine operations, pointwise activations and max pooling, however they are
    written; any other operation is named in an error. It starts from the logits, which it finds
    behind a final softmax or sigmoid. `details["absorbed"]` is the part of the score that biases
    kept.

    Paper: Bach, 2015, with the rules as in Montavon, 2019.

    Differences: a network's own standardising is left out, so that raw values far from zero do not
    distort the map. The gamma rule takes the form that holds for negative inputs.

    Args:
        rule: `"epsilon"`, `"gamma"` or `"zplus"` (Deep Taylor) for every layer. By default, gamma
            for convolutions and epsilon for dense layers.
        gamma: how much the gamma rule favours contributions of their sum's own sign.
        epsilon: what is added to each sum's size before dividing by it.
    """

    name = "lrp"

    rule: str | None = None
    gamma: float = 0.25
    epsilon: float = 1e-6

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("rule", self.rule, [None, "epsilon", "gamma", "zplus"])
        check_number("gamma", self.gamma)
        check_number("epsilon", self.epsilon)

    def factors(self, game: Game) -> Factors:
        yield self._propagate(game)[:2]

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        signal, multiplier, scores = self._propagate(game)
        values = signal * multiplier
        return Maps(values, {"absorbed": scores - values.sum(axis=(1, 2))})

    def _propagate(self, game: Game) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        graph = self._graph(game)
        rule = lrp_rule(self.rule or "gamma", self.rule or "epsilon", self.gamma, self.epsilon)
        start = after_scaling(graph)
        signal, multiplier = np.empty_like(game.X), np.empty_like(game.X)
        scores = np.empty(len(game))
        with self.network.differentiating():
            for cases in batches(self.network, game.X):
                (x,) = graph.run({graph.input: self.network.tensor(game.X[cases])}, [start])
                signal[cases] = to_numpy(x)
                multiplier[cases], scores[cases] = _multipliers(
                    graph, start, x, game.score[cases], rule
                )
        return signal, multiplier, scores


@dataclass(eq=False, repr=False, kw_only=True)
class DeepLIFT(RuleExplainer, BaselineExplainer):
    """The score's change from the baseline, handed back with secants in place of derivatives.

    It passes through affine operations, pointwise activations and max pooling, however they are
    written; any other operation is named in an error. It starts from the logits, which it finds
    behind a final softmax or sigmoid. With `baseline="background"` it is DeepSHAP.

    Paper: Shrikumar, 2017, the Rescale rule. The paper itself could not be consulted.

    Differences: max pooling has an exact rule, as a tournament of `max(u, v) = v + relu(u - v)`.
    """

    name = "deeplift"

    def factors(self, game: Game) -> Factors:
        graph = self._graph(game)
        for starts in game.references.swapaxes(0, 1):
            multiplier = np.empty_like(game.X)
            with self.network.differentiating():
                for cases in batches(self.network, game.X):
                    start = starts[cases]
                    is_shared = np.all(start == start[0])
                    rule = deeplift_rule(
                        graph, self.network.tensor(start[:1] if is_shared else start)
                    )
                    x = self.network.tensor(game.X[cases])
                    multiplier[cases] = _multipliers(
                        graph, graph.input, x, game.score[cases], rule
                    )[0]
            yield game.X - starts, multiplier / game.draws
