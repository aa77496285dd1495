"""Measure every row, or only the named ones again, and print the tables of all on record."""

import argparse
import json
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module

from benchmarks.data import CACHE
from benchmarks.everything.measuring import measure
from benchmarks.everything.summary import FAMILIES, print_tables

RECORD = CACHE / "everything.json"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.everything", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"rows, or any of: {', '.join(FAMILIES)}")
    parser.add_argument("--print", action="store_true", help="measure nothing")
    arguments = parser.parse_args()

    # A user's own torch is imported already, so a first call is not charged for it.
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["torch", "pandas"])
    rows = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    for family in [] if arguments.print else FAMILIES:
        for name in import_module(f"benchmarks.everything.{family}").NAMES:
            if arguments.names and not {family, name} & set(arguments.names):
                continue
            print(f"{family}: {name}", file=sys.stderr, flush=True)
            with ProcessPoolExecutor(1, processes) as pool:
                rows.setdefault(family, {})[name] = pool.submit(measure, family, name).result()
            CACHE.mkdir(exist_ok=True)
            RECORD.write_text(json.dumps(rows))
    print_tables(rows)
