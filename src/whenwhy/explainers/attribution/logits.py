"""Methods that are defined on a network's logits, and read its graph."""

from dataclasses import dataclass

from whenwhy.blackbox.game import Game
from whenwhy.blackbox.graph.nodes import Graph
from whenwhy.errors import WhenwhyError
from whenwhy.explainers.attribution.base import AttributionExplainer


@dataclass(eq=False, repr=False, kw_only=True)
class LogitExplainer(AttributionExplainer):
    needs = "graph"
    is_random = False

    @property
    def _score_name(self) -> str:
        return self.score or ("value" if self.context.box.output == "values" else "margin")

    def _logit_graph(self, game: Game, instead: str) -> Graph:
        """`instead` is the method to suggest for a network that has no graph."""
        graph = self.network.require_graph(self.network.tensor(game.X[:1]), self.name, instead)
        if game.score.name == "probability":
            raise WhenwhyError(f"{self.name} explains logits. Use score='margin' or 'logit'.")
        if game.score.output == "probabilities":
            raise WhenwhyError(
                f"{self.name} needs the network's logits, and it does not end in a softmax or "
                "sigmoid of them. Use method='integrated_gradients'."
            )
        return graph
