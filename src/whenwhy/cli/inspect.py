"""`whenwhy inspect`."""

from collections import Counter
from typing import TYPE_CHECKING

from whenwhy.cli.data_options import DataOptions
from whenwhy.errors import listed

if TYPE_CHECKING:
    from whenwhy.data.dataset import Dataset

_MOST_CHANNELS = 50
_CELLS_AT_ONCE = 2**22


def inspect(data: DataOptions) -> None:
    """Show how a file was understood: its layout, cases, times, labels and channels."""
    print("\n\n".join(_overview(part) for part in data.read() if part is not None))


def _overview(data: "Dataset") -> str:
    from whenwhy.data.filling import filling_in_words

    facts = [("Read as", data.layout), ("Ids", listed(data.ids, 5)), ("Times", _times(data))]
    facts += [("Labels" if data.task != "regression" else "Targets", _targets(data))]
    facts += [("Static", listed(data.inputs, 12))] if data.inputs else []
    facts += [("Note", note) for note in (*data.notes, filling_in_words(data)) if note]
    lines = [f"{data.name}: {data.summary()}", *(f"{k + ':':<9}{v}" for k, v in facts)]
    return "\n".join([*lines, "", *_channels(data)])


def _times(data: "Dataset") -> str:
    import numpy as np

    from whenwhy.data.timeline import clock, in_one_unit, is_dated

    if data.times is None:
        return "none, so steps are counted from 0"
    ends = np.array([min(t[0] for t in data.times), max(t[-1] for t in data.times)])
    text = f"{clock(ends, 0)} to {clock(ends, 1)} {data.time_unit}".strip()
    if not len(gaps := np.concatenate([np.diff(times) for times in data.times])):
        return text

    def shown(gap: np.generic) -> str:
        if not is_dated(ends):
            return f"{gap:.12g} {data.time_unit}".strip()
        (span,), unit = in_one_unit([np.array([0, gap], gaps.dtype)])
        return "1 day" if (span[1], unit) == (1, "days") else f"{span[1]:.6g} {unit}"

    least, most = gaps.min(), gaps.max()
    if most - least <= least / 1000:
        return f"{text}, {shown(least)} apart"
    return f"{text}, from {shown(least)} to {shown(most)} apart"


def _targets(data: "Dataset") -> str:
    from whenwhy.data.labels import distinct_labels

    if data.y is None:
        return "none"
    if data.labels is not None:
        counts = Counter(data.y.tolist())
        return listed((f"{y} ({counts[y]:,})" for y in distinct_labels(data.y).tolist()), 20)
    called = f" ({'; '.join(dict.fromkeys(data.targets[:1] + data.targets[-1:]))})"
    return f"{data.y.min():.6g} to {data.y.max():.6g}{called if data.targets else ''}"


def _channels(data: "Dataset") -> list[str]:
    """Batch by batch, since a mapped array may be larger than memory."""
    import numpy as np

    from whenwhy.data.series import equal_length_batches

    low, high, missing = np.full(data.n_channels, np.nan), np.full(data.n_channels, np.nan), 0
    for _, X in equal_length_batches(data.X, _CELLS_AT_ONCE):
        low = np.fmin(low, np.fmin.reduce(X, axis=(0, 2)))
        high = np.fmax(high, np.fmax.reduce(X, axis=(0, 2)))
        missing += np.isnan(X).sum(axis=(0, 2))
    names = [f"{c} ({u})" if u else c for c, u in zip(data.channels, data.units, strict=True)]
    width = max(len("Channel"), *map(len, names))
    lines = [f"{'Channel':<{width}}{'lowest':>13}{'highest':>13}{'missing':>11}"]
    for name, least, most, gaps in zip(names, low, high, np.asarray(missing), strict=True):
        lines.append(f"{name:<{width}}{least:>13.6g}{most:>13.6g}{gaps:>11,}")
    if (more := len(names) - _MOST_CHANNELS) > 0:
        lines[-more:] = [f"and {more:,} more"]
    return lines
