"""Timing, and printing rows as Markdown while they arrive."""

import ctypes
import re
import time
from pathlib import Path

import numpy as np


def timed(work, repeats=1):
    """The shortest time of `repeats` runs, and the last run's result.

    Repeated work goes on for at least a second, since a short run is easily disturbed.
    """
    times = []
    while len(times) < repeats or (repeats > 1 and sum(times) < 1):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def with_peak(work):
    """How many megabytes `work` adds to the process at its peak, and its result (Linux)."""

    def megabytes(field):
        return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    ctypes.CDLL(None).malloc_trim(0)  # or memory that earlier work freed would hide this work's
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    result = work()
    return megabytes("VmHWM") - before, result


def tuned(work, sizes):
    """The batch size at which `work(size)` is fastest."""
    work(sizes[0])
    return min(sizes, key=lambda size: timed(lambda: work(size))[0])


def relative_error(got, truth):
    """The mean over cases of the error's norm, as a share of the truth's."""
    got, truth = (np.reshape(part, (len(part), -1)) for part in (got, truth))
    sizes = np.linalg.norm(truth, axis=1)
    return float(np.mean(np.linalg.norm(got - truth, axis=1)[sizes > 0] / sizes[sizes > 0]))


def print_table(title, rows):
    """`rows` yields dicts. A row with other keys starts a new table."""
    print(f"\n### {title}")
    columns = None
    for row in rows:
        if list(row) != columns:
            columns = list(row)
            print("\n| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))
        cells = (f"{v:.3g}" if isinstance(v, float) else str(v) for v in row.values())
        print("| " + " | ".join(cells) + " |", flush=True)
