"""Seeded inputs of any size, which no default was tuned to, and the models that are explained."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

import whenwhy as ww

HORIZON = 8


@dataclass(frozen=True)
class Input:
    """`grows` names the size that is also tried ten times as large."""

    grows: str
    model: str = "CNN"
    cases: int = 1
    channels: int = 1
    steps: int = 60
    background: int = 40

    def tenfold(self):
        return replace(self, **{self.grows: 10 * getattr(self, self.grows)})

    def train(self):
        return self._series(self.background, seed=0)

    def test(self):
        return self._series(self.cases, seed=1)

    def _series(self, count, seed):
        """Smooth noise. In every second case, a stretch of the first channel rises and trembles."""
        rng = np.random.default_rng(seed)
        X = _smooth_noise(rng, count, self.channels, self.steps)
        width = self.steps // 5
        for x in X[1::2]:
            start = rng.integers(width, 2 * width)
            x[0, start : start + width] += 3 + 2 * np.sin(np.arange(width))
        name = f"generated-{self.channels}x{self.steps}"
        return ww.Dataset(X, np.arange(count) % 2, name=name)

    def recording(self):
        """A table that gives `background` windows of `steps`; its first column is forecast."""
        length = self.background + self.steps + HORIZON - 1
        values = _smooth_noise(np.random.default_rng(0), self.channels, length)
        values[0] += 2 * np.sin(np.arange(length) * np.pi / 4)
        return pd.DataFrame(values.T).add_prefix("sensor")

    def windows(self):
        options = {"window": self.steps, "stride": 1, "forecast": "sensor0", "horizon": HORIZON}
        return ww.load(self.recording(), rows="steps", **options)

    def lessons(self):
        """What an explained model is trained on: a background of the usual size."""
        return replace(self, background=Input.background).train()

    def subject(self):
        train = self.lessons()
        if self.model == "forest":
            from sklearn.ensemble import RandomForestClassifier

            return RandomForestClassifier(random_state=0).fit(train.X[:, 0], train.y)
        from benchmarks import subjects

        build = subjects.small_cnn if self.model == "CNN" else subjects.LSTM
        return subjects.network(build, train, epochs=30)


def _smooth_noise(rng, *shape):
    white = rng.normal(size=(*shape[:-1], shape[-1] + 2))
    return ((white[..., :-2] + white[..., 1:-1] + white[..., 2:]) / 3).astype(np.float32)


def as_function(model):
    """From a tensor of series to a tensor of scores, which Captum takes."""
    if isinstance(model, torch.nn.Module):
        return model
    return lambda x: torch.tensor(model.predict_proba(x[:, 0].numpy()), dtype=torch.float32)


class AsClassifier:
    """What tscf-eval takes."""

    classes_ = np.arange(2)

    def __init__(self, model):
        self.scores = torch.no_grad()(as_function(model))
        self.is_network = isinstance(model, torch.nn.Module)

    def predict_proba(self, X):
        scores = self.scores(torch.tensor(np.asarray(X), dtype=torch.float32))
        return (scores.softmax(dim=1) if self.is_network else scores).numpy()

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


FOR_METHODS = {
    "small": Input("background"),
    "long": Input("steps", steps=500),
    "channels": Input("channels", channels=6),
    "cases": Input("cases", cases=4),
    "many cases": Input("cases", cases=200),
    "LSTM": Input("steps", "LSTM", cases=2, channels=3, steps=50),
    "forest": Input("cases", "forest", cases=2),
}
FOR_MODELS = {
    "small": Input("background", background=20),
    "long": Input("steps", background=20, steps=150),
    "channels": Input("channels", background=20, channels=6),
}
FOR_READERS = {
    "small": Input("background", background=20),
    "long": Input("steps", background=2, steps=5_000),
    "channels": Input("channels", background=10, channels=20),
    "cases": Input("background", background=200),
}
