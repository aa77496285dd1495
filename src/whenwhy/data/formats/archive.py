"""Names from the UCR, UEA, regression and forecasting archives.

aeon bundles a few and downloads the rest. The files are then read by our own readers.
"""

import os
import tempfile
from importlib.util import find_spec
from pathlib import Path

from whenwhy.errors import WhenwhyError, gist, unknown


def archive_file(name: str, split: str | None) -> Path:
    """The file of one split, downloaded first if need be."""
    folder = _folder(name)
    if (recordings := folder / f"{name}.tsf").is_file():
        return recordings
    if split is None:
        raise WhenwhyError('it has both splits. Choose split="train" or split="test".')
    return folder / f"{name}_{split.upper()}.ts"


def archive_has_splits(name: str) -> bool:
    return (_folder(name) / f"{name}_TEST.ts").is_file()


def _folder(name: str) -> Path:
    aeon = find_spec("aeon")  # importing it takes seconds, and only a download needs that
    assert aeon is not None and aeon.origin is not None
    bundled = Path(aeon.origin).parent / "datasets" / "data"
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "whenwhy"
    for home in (bundled, cache):
        if any((home / name / f"{name}{end}").is_file() for end in ("_TRAIN.ts", ".tsf")):
            return home / name
    _download(name, cache)
    return cache / name


def _download(name: str, cache: Path) -> None:
    from aeon import datasets
    from aeon.datasets import tsc_datasets, tser_datasets, tsf_datasets

    loaders = dict.fromkeys(tsf_datasets.tsf_all, datasets.load_forecasting)
    loaders |= dict.fromkeys(tser_datasets.tsr_zenodo, datasets.load_regression)
    loaders |= dict.fromkeys(tsc_datasets.tsc_zenodo, datasets.load_classification)
    if name not in loaders:
        hint = str(unknown("archive name", name, loaders)).split(" Choose from")[0]
        raise WhenwhyError(f"there is no such file. {hint}")
    cache.mkdir(parents=True, exist_ok=True)
    # Moved into place only when whole, so that a broken download is never taken for the data.
    with tempfile.TemporaryDirectory(dir=cache) as draft:
        try:
            loaders[name](name, extract_path=draft)
        except Exception as error:
            raise WhenwhyError(
                f"the download failed ({gist(error)}). Check the connection, or fetch the file "
                "yourself and give its name."
            ) from error
        (cache / name).mkdir(exist_ok=True)
        # The training file goes last, since it is the one that is looked for.
        for file in sorted((Path(draft) / name).iterdir(), key=lambda f: "_TRAIN" in f.name):
            file.replace(cache / name / file.name)
