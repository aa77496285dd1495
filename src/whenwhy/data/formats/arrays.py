"""NumPy files: one array, or an archive of `X` and `y` for one split or both."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_array_header_2_0

from whenwhy.data.dataset import Dataset
from whenwhy.data.errors import refusing_damage
from whenwhy.data.limits import check_size, unpacked_size
from whenwhy.errors import WhenwhyError, listed

_MANY_CHANNELS = 12
_REPAIR = "Save it again with NumPy, without object arrays."


def map_npy(path: Path) -> np.ndarray:
    """The array, left on disk until its values are used."""
    with refusing_damage("an .npy file of plain numbers", _REPAIR):
        return _legible(np.asarray(np.lib.format.open_memmap(path, mode="r")))


def read_npy(path: Path, rows: str | None) -> Dataset:
    X = map_npy(path)
    if X.dtype not in (np.float32, np.float64):
        check_size(8 * X.size, "as floats it takes", "Save it as float32, which stays on disk.")
    return Dataset(time_last(X, rows))


def time_last(X: np.ndarray, rows: str | None) -> np.ndarray:
    """`rows` says what the last axis but one runs over; an array does not."""
    if rows == "steps" and X.ndim > 1:
        return X.swapaxes(-1, -2) if X.ndim == 3 else X.T[None]
    if rows == "channels" and X.ndim == 2:
        return X[None]
    if rows is None and X.ndim == 3 and X.shape[1] > max(_MANY_CHANNELS, 2 * X.shape[2]):
        raise WhenwhyError(
            f"its shape is {X.shape}, which would be {X.shape[1]:,} channels of {X.shape[2]} "
            'step(s). Give rows="steps" if time is the middle axis, or else rows="channels".'
        )
    return X


def npz_splits(path: Path) -> list[str]:
    """Which of "train" and "test" the archive holds."""
    with _opened(path) as (_, members):
        return [split for split in ("train", "test") if f"x_{split}" in members]


def read_npz(path: Path, split: str | None, rows: str | None) -> Dataset:
    splits = npz_splits(path)
    if split is None and len(splits) == 2:
        raise WhenwhyError('it holds both splits. Choose split="train" or split="test".')
    if split and splits and split not in splits:
        raise WhenwhyError(f"it holds only the {splits[0]} split.")
    suffix = f"_{split or splits[0]}" if splits else ""
    keys = {"X": f"x{suffix}", "y": f"y{suffix}", "ids": f"ids{suffix}"}
    keys |= {name: name for name in ("channels", "units", "times")}
    with _opened(path) as (archive, members):
        if keys["X"] not in members:
            raise WhenwhyError(
                f"its arrays are named {listed(members) or 'nothing'}. Name them X and y, "
                "or X_train, y_train, X_test and y_test."
            )
        if split and not splits:
            raise WhenwhyError("it holds X, with no splits. Leave out split=.")
        wanted = {name: members[key] for name, key in keys.items() if key in members}
        check_size(sum(_claimed_size(archive, m) for m in wanted.values()), "as floats it takes")
        fields: dict[str, Any] = {
            name: _legible(np.lib.format.read_array(archive.open(member), allow_pickle=False))
            for name, member in wanted.items()
        }
    return Dataset(time_last(fields.pop("X"), rows), **fields)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, str]]]:
    """The archive, and its members by the names of their arrays in lower case."""
    with refusing_damage("an .npz archive of plain numbers", _REPAIR):
        check_size(unpacked_size(path), "it unpacks to")
        with zipfile.ZipFile(path) as archive:
            yield archive, {m.removesuffix(".npy").casefold(): m for m in archive.namelist()}


def _legible(array: np.ndarray) -> np.ndarray:
    """NumPy takes any four bytes for a character, and Python fails on it much later."""
    if array.dtype.kind == "U":
        array.astype(array.dtype.newbyteorder("<")).tobytes().decode("utf-32-le")
    return array


def _claimed_size(archive: zipfile.ZipFile, member: str) -> int:
    """NumPy allocates what a header claims, whatever follows it."""
    with archive.open(member) as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        read = read_array_header_1_0 if is_first_version else read_array_header_2_0
        shape, _, dtype = read(file)
    return abs(math.prod(shape)) * (4 if dtype == np.float32 else max(8, dtype.itemsize))
