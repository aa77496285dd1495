"""Choosing each case's baseline, so that removing evidence can show."""

from collections.abc import Iterator
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from whenwhy.blackbox.background import Background
from whenwhy.blackbox.box import BlackBox
from whenwhy.blackbox.fillers import FILLERS, Fill, Rng, Source, fixed_fill, named_fill
from whenwhy.blackbox.scores import NO_RIVAL
from whenwhy.data.series import channel_moments, resample
from whenwhy.errors import WhenwhyError, unknown

_BACKGROUND_CANDIDATES = 4
# The mean, the candidates from the background, and two flat lines.
MOST_CANDIDATES = 1 + _BACKGROUND_CANDIDATES + 2


def check_baseline(baseline: Any) -> None:
    if isinstance(baseline, str):
        if baseline not in FILLERS:
            raise unknown("baseline", baseline, FILLERS)
    elif baseline is not None:
        try:
            is_finite = bool(np.isfinite(np.asarray(baseline, dtype=np.float64)).all())
        except (TypeError, ValueError):
            is_finite = False
        if not is_finite:
            raise WhenwhyError("baseline= must be a finite number, an array or a filler's name.")


class Baselines:
    """Gives each case its fill, and what the model makes of the wholly replaced series."""

    def __init__(
        self, box: BlackBox, background: Background | None, baseline: Any, draws: int
    ) -> None:
        self.box, self.background, self.baseline, self.draws = box, background, baseline, draws
        self._verdicts: dict[bytes, Any] = {}

    def choose(
        self, X: np.ndarray, targets: np.ndarray, rivals: np.ndarray, rngs: list[Rng]
    ) -> tuple[list[Fill], np.ndarray]:
        """The fills for equal-length cases, and each baseline's class or predicted values."""
        if isinstance(self.baseline, str):
            cases = zip(X, map(self._source, rivals), rngs, strict=True)
            fills = [named_fill(self.baseline, *case, self.draws) for case in cases]
            return fills, self._judge(fills)
        if self.baseline is not None:
            given = [_given(self.baseline, X[0])]
            return given * len(X), self._judge(given).repeat(len(X), axis=0)
        options = [self._candidates(*case) for case in zip(X, targets, rivals, strict=True)]
        fills = [next(candidates) for candidates in options]
        verdicts = self._judge(fills)
        stuck = [] if self.box.classes is None else np.flatnonzero(verdicts == targets).tolist()
        while trials := {i: fill for i in stuck if (fill := next(options[i], None))}:
            stuck = []
            for (i, fill), verdict in zip(
                trials.items(), self._judge([*trials.values()]), strict=True
            ):
                if verdict == targets[i]:
                    stuck.append(i)
                else:
                    fills[i], verdicts[i] = fill, verdict
        return fills, verdicts

    def _judge(self, fills: list[Fill]) -> np.ndarray:
        """The commonest class of each fill's draws, or their mean values.

        Each distinct series is asked about once, since most cases share theirs."""
        keys = [[series.tobytes() for series in fill.references] for fill in fills]
        new = {
            key: series
            for own, fill in zip(keys, fills, strict=True)
            for key, series in zip(own, fill.references, strict=True)
            if key not in self._verdicts
        }
        if new:
            ask = self.box.outputs if self.box.classes is None else self.box.decide
            self._verdicts.update(zip(new, ask(np.stack(list(new.values()))), strict=True))
        verdicts = np.array([[self._verdicts[key] for key in own] for own in keys])
        if self.box.classes is None:
            return verdicts.mean(axis=1)
        return np.array([np.bincount(own).argmax() for own in verdicts])

    def _source(self, rival: int) -> Source | None:
        if self.background is None:
            return None
        return self.background.source if rival == NO_RIVAL else self.background.require_class(rival)

    def _candidates(self, x: np.ndarray, target: int, rival: int) -> Iterator[Fill]:
        """The default baselines, in order of preference."""
        background, source = self.background, self._source(rival)
        if background is None or source is None:
            yield fixed_fill("the series' own mean", channel_moments([x])[0], x)
        elif rival != NO_RIVAL:
            yield self._class_mean(background, rival, x)
            yield from islice(self._examples(source.X, x), _BACKGROUND_CANDIDATES)
        else:
            yield fixed_fill("each channel's mean over the background", source.moments[0], x)
            yield from islice(self._other_classes(background, target, x), _BACKGROUND_CANDIDATES)
        for end, extreme in (("lowest", np.fmin), ("highest", np.fmax)):
            level = extreme.reduce(x, axis=1, keepdims=True)
            yield fixed_fill(f"a flat line at the series' {end} value", level, x)

    def _class_mean(self, background: Background, position: int, x: np.ndarray) -> Fill:
        assert self.box.classes is not None
        mean = background.require_class(position).mean_series(x.shape[-1])
        return fixed_fill(f"the average series of class {self.box.classes[position]}", mean, x)

    def _other_classes(self, background: Background, target: int, x: np.ndarray) -> Iterator[Fill]:
        classes = background.labelled_classes
        if classes is None:
            yield from self._examples(background.data.X, x)
            return
        counts = np.bincount(classes)
        others = [c for c in np.argsort(-counts, kind="stable") if c != target and counts[c]]
        for position in others[:2]:
            yield self._class_mean(background, position, x)
        # Averaging flattens patterns whose position varies, so real series come next.
        for position in others[:1]:
            yield from self._examples(background.require_class(position).X, x)

    def _examples(self, X: Any, x: np.ndarray) -> Iterator[Fill]:
        spread = np.linspace(0, len(X) - 1, _BACKGROUND_CANDIDATES).astype(int)
        for index in dict.fromkeys(spread.tolist()):
            example = resample(X[index], x.shape[-1])
            yield fixed_fill("a background series of another class", example, x)


def _given(baseline: Any, x: np.ndarray) -> Fill:
    values = np.asarray(baseline, dtype=x.dtype)
    if isinstance(baseline, Real):
        return fixed_fill(f"the value {float(baseline):g}", values, x)
    if (values.shape == x.shape[:1] and values.shape != x.shape[1:]) or (
        values.ndim == 2 and len(x) == 1
    ):
        values = values[:, None]
    try:
        references = np.broadcast_to(values, (len(values) if values.ndim == 3 else 1, *x.shape))
    except ValueError:
        raise WhenwhyError(
            f"baseline= has shape {np.shape(baseline)}, but a series has {x.shape}. Give one value "
            "for each channel, one series, or several series to average over."
        ) from None
    return Fill("the given baseline", references)
