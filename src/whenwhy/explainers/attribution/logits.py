"""Methods that are defined on logits, and find them behind a final softmax or sigmoid."""

from dataclasses import dataclass, replace

from whenwhy.blackbox.graph.heads import before_squash
from whenwhy.blackbox.graph.nodes import Graph, Node
from whenwhy.blackbox.scores import Score
from whenwhy.errors import WhenwhyError
from whenwhy.explainers.attribution.base import AttributionExplainer


@dataclass(eq=False, repr=False, kw_only=True)
class LogitExplainer(AttributionExplainer):
    needs = "graph"
    is_random = False

    @property
    def _score_name(self) -> str:
        return self.score or ("value" if self.context.box.output == "values" else "margin")

    def _logits(self, graph: Graph, score: Score) -> tuple[Node, Score]:
        """The node to start from, and the score in terms of it."""
        if score.name == "probability":
            raise WhenwhyError(f"{self.name} explains logits. Use score='margin' or 'logit'.")
        if score.name == "value":
            return graph.output, score
        logits = before_squash(graph)
        if logits is graph.output and score.output == "probabilities":
            raise WhenwhyError(
                f"{self.name} needs the network's logits, and it does not end in a softmax or "
                "sigmoid of them. Use method='integrated_gradients'."
            )
        return logits, replace(score, output="logits")
