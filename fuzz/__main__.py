"""`python -m fuzz SECONDS [SEED] [ENDING ...]`, from the root of a checkout, on Linux.

It damages valid files of every format, and opens each. The first input that gives each other
error, a time that overflows, or no answer in time, is kept in a folder that it names.
"""

import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np

import whenwhy as ww
from fuzz.mutations import mutated
from tests.writers import WRITERS
from whenwhy.data.chunks import open_chunked
from whenwhy.data.feedback import FeedbackStore

SAVED = Path(__file__).parents[1] / "tests" / "saved" / "version_1"
MOST_SECONDS = 2
MOST_BYTES = 8 * 2**30  # of address space, so that a huge allocation fails and harms nothing
OPTIONS = [{"fill": "linear"}, {"window": 3}, {"window": 2, "horizon": 1}, {"padding": 0}]
TABLE_OPTIONS = [{"every": "30min"}, {"every": 900}, {"duplicates": "mean"}, {"label": "first"}]
TABLE_OPTIONS += [{"dates": how} for how in ("unix", "spreadsheet", "day-first", "%Y-%m-%d")]
TABLE_OPTIONS += [{"rows": rows} for rows in ("cases", "channels", "steps", "values")]
TABLE_OPTIONS += [{"decimal": ","}, {"static": "label"}, {"id": "none"}]
TABLE_OPTIONS += [{"labels": "itself"}, {"window": 1, "known": "hour", "upcoming": True}]
# What the writers do not write. Being short, they have their keys and times damaged more often.
SHORT_TABLES = [
    b"year,month,day,hour,a\n2024,1,2,18,5\n2024,1,2,19,3\n2024,1,2,20,4\n",
    b"Date;Time;a\n;;[V]\n13/01/2024;18:00:00;1,5\n14/01/2024;06:00:00;2\nTotal;;3,5\n",
    b"Time,Parameter,Value,Unit\n00:00,RecordID,9,\n00:07,HR,70,bpm\n26:10,pH,7,\n",
    b"date,a\n45293.75,5\n45294.75,3\n45295.75,4\n",
    b"id,time,a,label\n1,0,5,0\n1,1,3,0\n2,0,4,1\n2,1,1,1\n",
    b"when,a\n2024-01-02T19:00+01:00,5\n2024-01-13T06:00Z,3\n",
    b"shop,2024-02-01,2024-01-01,2024-03-01\nA,1,2,3\nB,7,5,6\n",
    b"label,0,1,2\n1,5,3,4\n0,2,2,7\n",
    b"0 5 3 4\n1 2 2 7\n0 1 9 1\n",
    b"5\n\n3\n",
]


class TooSlow(BaseException):
    """No `Exception`, which a reader would take for a library's refusal."""


def give_up(*_):
    raise TooSlow


def valid_files():
    files = {
        suffix: [write(np.random.default_rng(seed))[0] for seed in range(16)]
        for suffix, write in WRITERS.items()
    }
    with zipfile.ZipFile(SAVED / "every_kind.zip") as archive:
        files[".ww"] = [archive.read(name) for name in archive.namelist() if name.endswith(".ww")]
    return files | {".txt": SHORT_TABLES, ".sqlite": [(SAVED / "feedback.sqlite").read_bytes()]}


def random_options(path, rng):
    tables = TABLE_OPTIONS if path.suffix in (".csv", ".tsv", ".txt", ".parquet", ".xlsx") else []
    options = rng.choice([{}, *rng.choices(OPTIONS + tables, k=2)])
    return {"labels": path} if "labels" in options else options


def open_file(path, options, model):
    if path.suffix == ".ww":
        ww.read(path, model=model)
    elif path.suffix == ".sqlite":
        FeedbackStore(path).latest()
    else:
        if path.suffix in (".npy", ".parquet"):
            open_chunked(path, **options)[:2].summary()
        ww.load(path, **options).to_bytes()


def outcome(path, options, model):
    """Either "read" or "refused", or else what went wrong and where."""
    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
    try:
        open_file(path, options, model)
    except ww.WhenwhyError as error:
        if not isinstance(error.__cause__, MemoryError):
            return "refused"
        fault = error.__cause__
    except (Exception, TooSlow) as error:
        fault = error
    else:
        return "read"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    frames = traceback.extract_tb(fault.__traceback__)
    last = [frame for frame in frames if "whenwhy" in Path(frame.filename).parts][-1]
    return f"{type(fault).__name__} at {Path(last.filename).name}:{last.lineno}"


def main(seconds, seed="0", *suffixes):
    files, rng, folder = valid_files(), Random(seed), Path(tempfile.mkdtemp(prefix="fuzz-"))
    with zipfile.ZipFile(SAVED / "every_kind.zip") as archive:
        model = ww.read(archive.extract("inputs/network.ww", folder))
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGPROF, give_up)
    warnings.simplefilter("ignore")
    # Values may overflow as they like, but a time that does would be silently wrong.
    warnings.filterwarnings("error", category=RuntimeWarning, module=r".*\.(times|timeline|long)")
    spent, tried, faults = dict.fromkeys(suffixes or files, 0.0), Counter(), set()
    while sum(spent.values()) < float(seconds):
        suffix = min(spent, key=spent.get)  # each format gets the same time
        started, path = time.process_time(), folder / f"input{suffix}"
        path.write_bytes(mutated(rng.choice(files[suffix]), rng))
        found = outcome(path, options := random_options(path, rng), model)
        tried[suffix, found] += 1
        if found not in ("read", "refused", *faults):
            faults.add(found)
            print(found, path.rename(folder / f"{len(faults)}{suffix}"), options, flush=True)
        path.unlink(missing_ok=True)  # the last array may still be mapped from it
        spent[suffix] += time.process_time() - started
    for suffix in spent:
        print(f"{suffix:9}{tried[suffix, 'read']:7,} read{tried[suffix, 'refused']:8,} refused")
    print(f"{tried.total():,} inputs, {len(faults)} faults")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
