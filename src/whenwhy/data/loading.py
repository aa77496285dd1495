"""`load`: from a source to its reader, then labels, windows and filling, alike for every format."""

import os
import re
import warnings
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from whenwhy.data import naming
from whenwhy.data.channels import with_channels
from whenwhy.data.dataset import Dataset
from whenwhy.data.errors import errors_begin
from whenwhy.data.feedback import with_feedback
from whenwhy.data.filling import (
    fill_missing,
    seems_padded_with_zeros,
    with_missing,
    without_padding,
)
from whenwhy.data.formats.archive import archive_file, archive_has_splits
from whenwhy.data.formats.arff import Arff, read_arff
from whenwhy.data.formats.arrays import npz_splits, read_npy, read_npz
from whenwhy.data.formats.ts import read_ts
from whenwhy.data.formats.tsf import read_tsf
from whenwhy.data.limits import check_size
from whenwhy.data.options import ON_DISK, TABLES_ONLY, ReadOptions, as_names
from whenwhy.data.windows import cut_windows
from whenwhy.errors import WhenwhyError

_ARRAYS, _FORMATS = (".npy", ".npz"), (".ts", ".arff", ".tsf")


class DataWarning(UserWarning):
    """Something was left out, merged or sorted on reading. `Dataset.notes` keeps the sentence."""


def load(source: Any, *, split: str | None = None, **options: Any) -> Dataset:
    """Read a file, a folder with a file for each case, a DataFrame, or an archive's data set.

    A plain layout needs no option; where there is a doubt, the error names the one to give.

    Args:
        split: "train" or "test", for an archive that holds both.
        task: "classification" or "regression", where the targets leave a doubt.
        rows: what a row of the table is one of: "cases", "channels", "steps" or "values".
            For an array, "steps" says that time comes before the channels.
        id, time: the column, or columns, that hold them; "none" if there is none.
        channel, value: with one row a value, the columns of channel names and of values.
        channels, ignore: the channels to keep, in order; the columns to leave out.
        static: the columns with one value for each case, such as age. They become `inputs`.
        label: the column of labels, in the table or in `labels`.
        labels: a second file, DataFrame, Series or dict of labels by id, or an array in order.
        sheet: which sheet of a workbook.
        decimal: "." or ",".
        dates: "day-first", "month-first", "spreadsheet", "unix", or a `strptime` format.
        duplicates: what to keep of rows with one time: "mean", "first" or "last".
        every: the spacing of an even grid for irregular times, such as "1h" or 0.5.
        missing, padding: a number that stands for a missing value; one that pads short series.
        window, stride: cut each recording into cases of `window` steps, `stride` steps apart.
        forecast, horizon: each window's target is the next `horizon` values of this channel.
        known: inputs whose future is known: channels, or "hour", "weekday", "day" and "month".
        upcoming: only the window that ends at each recording's last value, with no target yet.
        fill: how to fill missing values: "linear", "previous", "mean" or a number.
        rename: new names for classes and channels, such as `{-1: "abnormal", "signal": "ECG"}`.
            The other options go by the names in the file.
        units: one for all channels, such as "mV"; a list; or a dict by channel.
        step: how long a step lasts, such as "8ms", for data without dates.
        feedback: a file that `whenwhy serve` wrote, whose marks and corrected labels are applied.
    """
    data = read(source, ReadOptions.of(split=split, **options))
    for note in data.notes:
        warnings.warn(f"{data.name or 'The table'}: {note}", DataWarning, stacklevel=2)
    return data


def read(source: Any, options: ReadOptions) -> Dataset:
    """`load`, for callers that show the notes themselves."""
    options = with_labels_found(options)
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "iloc"):
            raise WhenwhyError(
                "ww.load takes a file's name or a DataFrame. For arrays, use ww.Dataset(X, y)."
            )
        with reading("the table"):
            return _read_table(source, options)
    path = Path(source)
    with reading(path):
        if _is_archive_name(path):
            return _read_path(archive_file(path.name, options.split), options).but(name=path.name)
        return _read_path(path, options).but(name=path.stem)


def has_both_splits(source: str | os.PathLike[str]) -> bool:
    path = Path(source)
    with reading(path):
        if _is_archive_name(path):
            return archive_has_splits(path.name)
        check_file(path)
        return path.suffix.casefold() == ".npz" and len(npz_splits(path)) == 2


def reading(source: object) -> AbstractContextManager[None]:
    return errors_begin(f"Cannot read {source}:")


def check_file(path: Path) -> None:
    """Refuse what no reader should open."""
    if not path.is_file():
        if path.is_dir():
            return
        raise WhenwhyError("there is no such file. Check the name and the folder.")
    if (size := path.stat().st_size) == 0:
        raise WhenwhyError("the file is empty. Check that it was saved or copied whole.")
    if path.suffix.casefold() not in ON_DISK:
        check_size(size, "it takes", "Split it, or save it as .npy or Parquet.")


def with_labels_found(options: ReadOptions) -> ReadOptions:
    if not isinstance(options.labels, str | os.PathLike):
        return options
    with reading(path := Path(options.labels)):
        check_file(path)
    return replace(options, labels=path)


def _is_archive_name(path: Path) -> bool:
    return bool(re.fullmatch(r"[\w-]+", str(path))) and not path.exists()


def _read_path(path: Path, options: ReadOptions) -> Dataset:
    check_file(path)
    suffix = "" if path.is_dir() else path.suffix.casefold()
    if suffix != ".npz" and options.split and not path.stem.casefold().endswith(options.split):
        raise WhenwhyError(
            f"it is one set of cases. Leave out split=, or open the {options.split} file."
        )
    arff = Arff(path) if suffix == ".arff" else None
    if suffix not in _ARRAYS + _FORMATS or (arff and arff.is_table):
        return _read_table(path, options)
    if useless := options.given(*TABLES_ONLY, *(["rows"] if suffix in _FORMATS else [])):
        raise WhenwhyError(
            f"{useless[0]}= is for tables, and this is a {suffix} file. Leave it out."
        )
    if options.label is not None and options.labels is None:
        raise WhenwhyError(f"label= names a column, and a {suffix} file has none. Give labels=.")
    if suffix == ".npy":  # not searched for padding, which would read all of it
        data = read_npy(path, options.rows)
    elif suffix == ".npz":
        data = _noting_zeros(read_npz(path, options.split, options.rows), options)
    elif arff:
        data = read_arff(arff)
    else:
        data = read_ts(path) if suffix == ".ts" else read_tsf(path)
    return finish(data.but(layout=f"the {suffix} format"), options)


def _read_table(source: Any, options: ReadOptions) -> Dataset:
    # Imported here, since pandas and Arrow take longer to import than most files take to read.
    from whenwhy.data.tables.reading import read_table
    from whenwhy.data.tables.sources import labels_file_in

    if isinstance(source, Path) and source.is_dir() and options.labels is None:
        options = replace(options, labels=labels_file_in(source))
    data, step_labels, roles = read_table(source, options)
    if roles.rows == "steps":
        options = replace(options, channels=None)  # they were chosen as columns
    return finish(_noting_zeros(data, options), options, roles.id, step_labels)


def _noting_zeros(data: Dataset, options: ReadOptions) -> Dataset:
    if options.padding is not None or not seems_padded_with_zeros(data):
        return data
    note = "Many cases end in a run of zeros, kept as data. If they are padding, give padding=0."
    return data.but(notes=[*data.notes, note])


def finish(
    data: Dataset,
    options: ReadOptions,
    id_columns: list[str] | None = None,
    step_labels: list[np.ndarray] | None = None,
) -> Dataset:
    """Apply the options that mean the same for every format."""
    if options.labels is not None:
        from whenwhy.data.tables.labelling import with_labels

        data = with_labels(data, options, id_columns or [])
    if options.channels is not None:
        data = with_channels(data, as_names(options.channels))
    if options.missing is not None or options.padding is not None:
        check_size(8.0 * data.lengths.sum() * data.n_channels, "a copy of it takes")
    if options.padding is not None:
        data = without_padding(data, options.padding)
    if options.missing is not None:
        data = with_missing(data, options.missing)
    if options.units is not None:
        data = naming.with_units(data, options.units)
    if options.step is not None:
        data = naming.with_step(data, options.step)
    if options.rename:
        data, options = naming.with_channels_renamed(data, options)
    if options.window is not None:
        data = cut_windows(data, options, step_labels)
    if options.fill is not None:
        data = fill_missing(data, options.fill)
    if options.task is not None:
        data = data.but(task=options.task)
    if options.rename:
        data = naming.with_classes_renamed(data, options.rename)
    return data if options.feedback is None else with_feedback(data, options.feedback)
