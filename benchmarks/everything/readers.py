"""Every format through `ww.load`, beside the library call that only reads it."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import whenwhy as ww
from benchmarks.everything import files
from benchmarks.everything.inputs import FOR_READERS
from benchmarks.everything.work import Peer, Work


def _aeon(name):
    def read(path):
        import aeon.datasets

        return getattr(aeon.datasets, name)(str(path))

    return read


# A long CSV may take twice pandas' time. None marks parsing that we hand to the same library.
PEERS = {
    "ts": ("aeon", _aeon("load_from_ts_file"), 2),
    "arff": ("aeon", _aeon("load_from_arff_file"), 2),
    "tsf": ("aeon", _aeon("load_from_tsf_file"), 2),
    "tsv": ("aeon", _aeon("load_from_tsv_file"), None),
    "csv": ("pandas", pd.read_csv, 0.5),
    "folder": ("pandas", lambda path: [*map(pd.read_csv, path.iterdir())], None),
    "parquet": ("pandas", pd.read_parquet, None),
    "xlsx": ("pandas", pd.read_excel, None),
    "npy": ("NumPy", np.load, None),
    "npz": ("NumPy", lambda path: dict(np.load(path)), None),
}
NAMES, INPUTS = list(PEERS), FOR_READERS


def _written(name, given, folder):
    return getattr(files, f"write_{name}")(given.train(), folder / f"data.{name}")


def work(name, given):
    scratch = tempfile.TemporaryDirectory()
    path = _written(name, given, Path(scratch.name))
    library, read, target = PEERS[name]
    peer = Peer(library, lambda _: read(path), target=target)
    return Work(lambda keep=scratch: ww.load(path), peer)


def command(name, given, folder):
    return ["inspect", _written(name, given, folder)]
