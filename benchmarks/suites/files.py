"""Reading files, beside pandas and aeon, and how soon oversized ones are refused."""

import warnings
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import whenwhy as ww
from benchmarks.data import CACHE, splits
from benchmarks.everything.files import write_ts
from benchmarks.tables import timed
from whenwhy.data.loading import DataWarning

ROWS = 10_000_000
LAYOUTS = [
    "one row a step",
    "short cases of integers",
    "one dated recording",
    "one row a value",
    "one row a value, shuffled",
]


def long_table(layout):
    rng, row = np.random.default_rng(0), np.arange(ROWS)

    def values():
        return rng.normal(size=ROWS).round(4)

    if layout == "one row a step":
        return {"id": row // 500, "time": row % 500, "a": values(), "b": values(), "c": values()}
    if layout == "short cases of integers":
        return {"id": row // 20, "time": row % 20} | {c: rng.integers(-99, 99, ROWS) for c in "abc"}
    if layout == "one dated recording":
        return {"date": np.datetime64("2020-01-01T00:00:00") + row, "a": values(), "b": values()}
    if layout == "one row a value, shuffled":
        row = rng.permutation(row)
    kinds = pa.array(["force", "torque", "speed", "heat"]).take(row // 500 % 4)
    return {"id": row // 2000, "time": row % 500, "kind": kinds, "value": values()}


def cached(name, write):
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        write(draft := path.with_name(f"draft-{name}"))
        draft.rename(path)
    return path


def long_csv(layout):
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    return cached(
        layout.replace(" ", "-").replace(",", "") + ".csv",
        lambda path: pyarrow.csv.write_csv(pa.table(long_table(layout)), path, options),
    )


def wide_table(cases, steps, suffix):
    """One row a case: a CSV with a header, or the UCR archive's TSV."""
    X = np.random.default_rng(0).normal(size=(steps, cases)).round(4)
    table = pa.table({"label": np.arange(cases) % 2} | {f"t{t}": x for t, x in enumerate(X)})
    spelling = {} if suffix == "csv" else {"include_header": False, "delimiter": "\t"}
    options = pyarrow.csv.WriteOptions(**spelling)
    return cached(f"{cases}x{steps}.{suffix}", lambda to: pyarrow.csv.write_csv(table, to, options))


def wide_rows():
    for cases, steps in [(100, 96), (200, 3000), (20_000, 50)]:
        for suffix, spelling in {"csv": {}, "tsv": {"sep": "\t", "header": None}}.items():
            path = wide_table(cases, steps, suffix)
            ours, _ = timed(partial(ww.load, path), 3)
            theirs, _ = timed(partial(pd.read_csv, path, **spelling), 3)
            yield {"one row a case": path.name, "whenwhy, s": ours, "read_csv, s": theirs}


def as_ts(folder, name):
    return cached(f"{name}.ts", lambda path: write_ts(splits(folder, name)[0], path))


def oversized(folder):
    """Small files that unpack to far more than the limit."""
    zeros = pa.table({"value": np.zeros(2**22)})
    with pyarrow.parquet.ParquetWriter(folder / "zeros.parquet", zeros.schema) as writer:
        for _ in range(260):
            writer.write_table(zeros, row_group_size=len(zeros))
    for name, member, size in (("zeros.npz", "X.npy", 2**33), ("zeros.xlsx", "sheet.xml", 2**30)):
        with (
            zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open(member, "w", force_zip64=True) as file,
        ):
            for _ in range(size // 2**24 + 1):
                file.write(bytes(2**24))


def refusal(path):
    try:
        ww.load(path)
    except ww.WhenwhyError as error:
        return str(error).split(": ", 1)[1].split(", and")[0]
    return "not refused"


def rows(folder):
    from aeon.datasets import load_from_ts_file

    # pandas parses on one thread, so Arrow gets one too.
    pa.set_cpu_count(1)
    warnings.simplefilter("ignore", DataWarning)
    for layout in LAYOUTS:
        path = long_csv(layout)
        ours, _ = timed(lambda path=path: len(ww.load(path)), 2)
        theirs, _ = timed(lambda path=path: len(pd.read_csv(path)), 2)
        yield {
            "CSV of 10M rows": layout,
            "whenwhy, s": ours,
            "read_csv, s": theirs,
            "ratio": ours / theirs,
        }
    yield from wide_rows()
    made = [as_ts(folder, name) for name in ("ItalyPowerDemand", "ECG200", "Epilepsy", "FordA")]
    for path in [*made, folder / "JapaneseVowels_TEST.ts"]:
        ours, _ = timed(lambda path=path: ww.load(path), 5)
        theirs, _ = timed(lambda path=path: load_from_ts_file(str(path)), 5)
        yield {
            ".ts": f"{path.stem}, {path.stat().st_size / 1e3:,.0f} kB",
            "whenwhy, ms": 1000 * ours,
            "aeon, ms": 1000 * theirs,
            "speed-up": theirs / ours,
        }
    for path in sorted(cached("oversized", lambda to: (to.mkdir(), oversized(to))).iterdir()):
        seconds, cause = timed(lambda path=path: refusal(path))
        yield {
            "file": path.name,
            "MB": path.stat().st_size / 1e6,
            "refused in, ms": 1000 * seconds,
            "cause": cause,
        }
