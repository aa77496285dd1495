"""The sanity checks of Adebayo et al. (2018): a map must depend on what the model has learned."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from whenwhy.blackbox.wrapping import wrap
from whenwhy.context import Context
from whenwhy.data.dataset import Dataset
from whenwhy.data.series import Cases
from whenwhy.evaluation.findings import Findings, Inapplicable, Subject
from whenwhy.evaluation.similarity import (
    beside_moved_copies,
    correlation,
    correlations,
    explain_again,
    ranked,
)
from whenwhy.evaluation.truth import errors, truth_of
from whenwhy.explanations.measures import Measure
from whenwhy.explanations.wording import percent

if TYPE_CHECKING:
    from torch import nn

    from whenwhy.blackbox.network import Network

# Maps of two unrelated models still share the series' outline, so zero would be too much to ask.
BAR = 0.7


def model_randomisation(subject: Subject) -> Findings:
    # Only the last stage decides, and a method that learns the model trains anew for each.
    count = 1 if subject.require_explainer().learns_the_model else subject.stages
    context, own = subject.bench.context, subject.result.values
    if context.box.network is None:
        raise Inapplicable("it redraws a network's weights, and this model is not a network.")
    signed, absolute = [], []
    for network in randomised(context.box.network, count, subject.bench.seed):
        other = Context(replace(context.box, adapter=network), context.ordinary)
        if hasattr(context.model, "module_"):  # one of ours, which may give its own account
            other.model = copy.copy(context.model)
            other.model.module_ = network.module
        maps = explain_again(subject, context=other).values
        signed.append(correlations(own, maps))
        absolute.append(correlations(_sizes(own), _sizes(maps)))
    if not signed:
        raise Inapplicable(
            "it redraws a network's weights, and this one has none that torch can reach."
        )
    meaning = "The rank correlation of each map with that of a network of random weights"
    measures = [_similarity(subject, "model_randomisation", meaning, signed[-1], bar=BAR)]
    if subject.result.signed:
        meaning = "Ignoring signs, that correlation"
        measures.append(_similarity(subject, "model_randomisation_absolute", meaning, absolute[-1]))
    stages = {"signed": np.transpose(signed), "absolute": np.transpose(absolute)}
    return Findings(measures, {"model_randomisation": stages})


def randomised(network: "Network", stages: int, seed: int) -> Iterator["Network"]:
    """Copies with ever more layers drawn afresh, from the output down; the last has all."""
    from whenwhy.models.training import seeded

    network = copy.deepcopy(network)
    layers = [part for part in network.module.modules() if list(part.parameters(recurse=False))]
    if not layers:
        return
    for stage, some in enumerate(np.array_split(np.arange(len(layers)), min(stages, len(layers)))):
        with seeded(seed + stage):
            for depth in some:
                _redraw(layers[-1 - depth])
        yield copy.deepcopy(network)


def _redraw(layer: "nn.Module") -> None:
    before = [weight.clone() for weight in layer.parameters(recurse=False)]
    getattr(layer, "reset_parameters", lambda: None)()  # a batch norm also forgets its statistics
    for weight, old in zip(layer.parameters(recurse=False), before, strict=True):
        if weight.equal(old) and weight.ndim > 1:  # such as those behind a weight norm
            weight.data.normal_(0, float(weight.square().mean().sqrt()))
        elif not hasattr(layer, "reset_parameters"):
            weight.data.normal_(0, float(old.square().mean().sqrt()))


def data_randomisation(subject: Subject) -> Findings:
    subject.require_explainer()
    bench = subject.bench
    background = bench.context.ordinary
    if subject.train is None or background is None or background.y is None:
        raise Inapplicable(
            "it trains again, so give a labelled background and train=, a function from a "
            "Dataset and a seed to a fitted model."
        )
    shuffled = background.but(y=np.random.default_rng(bench.seed).permutation(background.y))
    findings = Findings()
    for name, data, words, bar in [
        ("data_randomisation", shuffled, "shuffled labels", BAR),
        ("retraining", background, "the same labels again", None),
    ]:
        classes = bench.context.box.classes
        model = wrap(subject.train(data, bench.seed + 1))
        model = model if hasattr(model.model, "predict") else wrap(model, classes=classes)
        context = Context.of(model, bench.decisions.data, background)
        values = correlations(subject.result.values, explain_again(subject, context=context).values)
        meaning = f"The rank correlation of each map with that of a model trained on {words}"
        findings.measures.append(_similarity(subject, name, meaning, values, bar=bar))
        if classes is not None:
            fit, test = (_accuracy(context, part) for part in (data, bench.decisions.data))
            findings.facts |= {f"{name} training accuracy": fit, f"{name} test accuracy": test}
            tested = f" and {percent(test)} of these" if np.isfinite(test) else ""
            findings.notes.append(
                f"Trained on {words}, the model gets {percent(fit)} of its training cases "
                f"right{tested}."
            )
    return findings


def _similarity(
    subject: Subject, name: str, meaning: str, values: np.ndarray, bar: float | None = None
) -> Measure:
    # A moved copy's ranks are the map's own ranks, moved.
    scores = beside_moved_copies(subject, values, map(ranked, subject.result.values), correlation)
    return subject.measure(name, meaning, scores, better="lower" if bar else None, bar=bar)


def _sizes(maps: Cases) -> Cases:
    return [np.abs(values) for values in maps]


def _accuracy(context: Context, data: Dataset) -> float:
    truth = truth_of(context, data)
    return np.nan if truth is None else 1 - errors(context.box.predict(data)[1], truth).mean()
