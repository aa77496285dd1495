"""One row of the table, measured in a process of its own (Linux)."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import whenwhy as ww
from benchmarks.tables import with_peak

LIMIT_SECONDS = 20
# The shortest run counts. Quick work is repeated for a while, and all but slow work runs twice.
STEADY_SECONDS, SLOW_SECONDS = 0.25, 1
# "many cases" is for what takes less than this on ten times "cases".
QUICK_SECONDS = 0.05


class OutOfTime(BaseException):
    """Not an `Exception`, so that no fallback in the timed code can swallow it."""


@contextmanager
def _time_limit(seconds):
    def stop(*_):
        raise OutOfTime

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _seconds(run, times_itself=False, limit=LIMIT_SECONDS):
    """None past the limit."""
    start = time.perf_counter()
    try:
        with _time_limit(limit):
            result = run()
    except OutOfTime:
        return None
    return result if times_itself else time.perf_counter() - start


def _shortest(run, times_itself=False, limit=LIMIT_SECONDS):
    times = [_seconds(run, times_itself, limit)]
    if (times[0] or SLOW_SECONDS) < SLOW_SECONDS:  # the first run may have loaded a kernel
        start = time.perf_counter()
        while None not in times and time.perf_counter() - start < STEADY_SECONDS:
            times.append(_seconds(run, times_itself, limit))
    return min(filter(None, times), default=None)


def _ours(work):
    cell = {"fit": _seconds(work.prepare)} if work.prepare else {}
    return cell | {"seconds": None if None in cell.values() else _shortest(work.run)}


def _theirs(peer):
    """At its best batch size. A size is given up once it is slower than the best so far."""
    best = None
    if peer.prepare and _seconds(peer.prepare) is None:
        return {"peer failed": "its set-up passed the time limit"}
    for size in sorted(peer.sizes, key=lambda size: size != peer.sizes[len(peer.sizes) // 2]):
        limit = LIMIT_SECONDS if best is None else max(best, 0.01)
        seconds = _shortest(lambda size=size: peer.run(size), peer.times_itself, limit)
        if seconds is None and best is None:
            break
        best = min(filter(None, [best, seconds]))
    found = {"peer": peer.name, "target": peer.target, "peer gave up": best is None}
    return found | {"peer seconds": peer.scale * (best or LIMIT_SECONDS)}


def _cell(family, name, given, has_peer):
    if (work := family.work(name, given)) is None:
        return None
    try:
        megabytes, cell = with_peak(lambda: _ours(work))
    except ww.WhenwhyError as refusal:
        return {"refused": str(refusal)}
    cell["megabytes"] = megabytes
    if work.peer and has_peer:
        try:
            cell |= _theirs(work.peer)
        except Exception as error:
            cell["peer failed"] = f"{type(error).__name__}: {error}"[:200]
    return cell


def _command_line(family, name, given):
    """The whole process, up to its end or, for a server, until it prints its address."""
    with tempfile.TemporaryDirectory() as folder:
        if (arguments := family.command(name, given, Path(folder))) is None:
            return None
        paths = os.pathsep.join([str(Path.cwd()), os.environ.get("PYTHONPATH", "")])
        start = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-m", "whenwhy", *map(str, arguments)],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": paths},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            line = ""
            for line in process.stdout:
                if line.startswith("Open http"):
                    process.kill()
                    break
        if process.returncode and not line.startswith("Open http"):
            return {"refused": line.strip()}
        return {"seconds": time.perf_counter() - start}


def _is_quick(cell):
    return bool(cell) and (cell.get("seconds") or LIMIT_SECONDS) < QUICK_SECONDS


def measure(family_name, name):
    warnings.simplefilter("ignore")
    family = import_module(f"benchmarks.everything.{family_name}")
    small = family.INPUTS["small"]
    row = {"command": _command_line(family, name, small), "cells": {}}
    if work := family.work(name, small):
        row["first call"] = _seconds(lambda: (work.prepare and work.prepare(), work.run()))
        if work.peer:  # it imports and compiles; one that is not installed stops the walk
            _seconds(lambda: work.peer.run(work.peer.sizes[0]), limit=3 * LIMIT_SECONDS)
    for title, given in family.INPUTS.items():
        is_skipped = title == "many cases" and not _is_quick(row["cells"]["cases"][1])
        first = None if is_skipped else _cell(family, name, given, True)
        goes_on = first and first.get("seconds")
        has_peer = goes_on and not first.get("peer gave up")
        tenfold = _cell(family, name, given.tenfold(), has_peer) if goes_on else None
        row["cells"][title] = [first, tenfold]
    return row
