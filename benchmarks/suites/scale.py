"""Time and peak memory for long series and many cases, each in a process of its own (Linux)."""

import multiprocessing

import numpy as np

import whenwhy as ww
from benchmarks.suites.attribution import ford
from benchmarks.tables import timed, with_peak

OPTIONS = {"occlusion": {"window": 10, "stride": 1}, "shapley": {}, "integrated_gradients": {}}


def measure(folder, name, method, cases, length):
    ((_, model, X),) = ford(folder, [name])
    X = np.resize(X, (cases, 1, length))
    ww.explain(model, X[:8, :, :500], method, **OPTIONS[method])
    megabytes, (seconds, _) = with_peak(
        lambda: timed(lambda: ww.explain(model, X, method, **OPTIONS[method]))
    )
    return {
        "method": method,
        "network": name,
        "cases": f"{cases:,}",
        "steps": f"{length:,}",
        "time, s": seconds,
        "peak memory above the data, MB": round(megabytes),
    }


def rows(folder):
    jobs = [("fcn", "occlusion", 1, length) for length in (500, 5_000, 50_000)]
    jobs += [("fcn", method, 1, 50_000) for method in ("shapley", "integrated_gradients")]
    jobs += [("small_cnn", method, cases, 140) for method in OPTIONS for cases in (1_000, 10_000)]
    for job in jobs:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            yield pool.apply(measure, (folder, *job))
