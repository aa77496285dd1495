"""Reading a source a range of cases at a time, so that it may be larger than memory."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.filling import fill_missing
from whenwhy.data.formats.arrays import map_npy, time_last
from whenwhy.data.loading import check_file, finish, read, reading, with_labels_found
from whenwhy.data.options import ON_DISK, TABLES_ONLY, ReadOptions

# Options that look across cases, so that the source has to be loaded whole.
_NEED_ALL = ("window", "split", "feedback")
_REFERENCE_CASES = 1000


@dataclass(frozen=True)
class Chunked:
    """`len(chunked)` is the number of cases, and `chunked[start:stop]` a Dataset of those."""

    n_cases: int
    read: Callable[[int, int], Dataset]

    def __len__(self) -> int:
        return self.n_cases

    def __getitem__(self, cases: slice) -> Dataset:
        start, stop, step = cases.indices(self.n_cases)
        if step != 1:
            raise IndexError("Only a run of neighbouring cases can be read.")
        return self.read(start, stop)


def open_chunked(source: Any, **load_options: Any) -> Chunked:
    """Open what `load` takes, with its options. `.npy` and Parquet files stay on disk.

    Ranges are cheapest in order. A Parquet file whose cases' rows are interleaved is loaded whole.
    """
    options = with_labels_found(ReadOptions.of(**load_options))
    if isinstance(source, str | os.PathLike) and not options.given(*_NEED_ALL):
        with reading(path := Path(source)):
            if (chunked := _on_disk(path, options)) is not None:
                return chunked
    data = source if isinstance(source, Dataset) else read(source, options)
    return Chunked(len(data), lambda start, stop: data[start:stop])


def _on_disk(path: Path, options: ReadOptions) -> Chunked | None:
    suffix = path.suffix.casefold()
    if suffix not in ON_DISK or path.is_dir():
        return None
    check_file(path)
    if suffix != ".npy":
        from whenwhy.data.tables.parquet_cases import index_cases

        if (found := index_cases(path, options)) is None:
            return None
        roles, ids, read_cases = found
        if roles.rows != "cases":
            options = replace(options, channels=None)  # they were chosen as the rows were read
        return _finished(path, ids, read_cases, options, roles.id)
    if map_npy(path).ndim < (3 if options.rows else 2) or options.given(*TABLES_ONLY):
        return None

    def cases() -> np.ndarray:
        return time_last(map_npy(path), options.rows)

    def read_range(start: int, stop: int) -> Dataset:
        # Mapped anew each time, or the pages of the whole file would pile up in memory.
        return Dataset(np.array(cases()[start:stop]), layout="the .npy format")

    return _finished(path, np.arange(len(cases())), read_range, options, [])


def _finished(
    path: Path,
    ids: np.ndarray,
    read_range: Callable[[int, int], Dataset],
    options: ReadOptions,
    id_columns: list[str],
) -> Chunked:
    """What must agree between ranges is settled once: labels, the task, and means to fill with."""
    labelled = None
    if options.labels is not None:
        from whenwhy.data.tables.labelling import with_labels

        blank = Dataset(np.zeros((len(ids), 1, 1), np.float32), ids=ids)
        labelled = with_labels(blank, options, id_columns)
        labelled = labelled.but(task=options.task or labelled.task)
    per_range = replace(options, labels=None, fill=None)

    def unfilled(start: int, stop: int) -> Dataset:
        data = read_range(start, stop).but(ids=ids[start:stop], name=path.stem)
        if labelled is not None and labelled.y is not None:
            known = {"task": labelled.task, "targets": labelled.targets, "notes": labelled.notes}
            data = data.but(y=labelled.y[start:stop], **known)
        return finish(data, per_range)

    first = None if options.fill is None else unfilled(0, min(len(ids), _REFERENCE_CASES))

    def read_finished(start: int, stop: int) -> Dataset:
        with reading(path):
            data = unfilled(start, stop)
        return data if options.fill is None else fill_missing(data, options.fill, first)

    return Chunked(len(ids), read_finished)
