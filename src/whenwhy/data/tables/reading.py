"""From a `Table` to its cases."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.filling import without_padding
from whenwhy.data.options import ReadOptions
from whenwhy.data.tables.headless import headless_roles, holds_a_case_a_row, is_named_as_ucr
from whenwhy.data.tables.keys import read_labels, read_static
from whenwhy.data.tables.long import Steps, read_long, without_id_rows
from whenwhy.data.tables.recognition import find_roles
from whenwhy.data.tables.roles import Roles
from whenwhy.data.tables.sources import FILE, FOLDER, open_folder, open_table
from whenwhy.data.tables.table import Table
from whenwhy.data.tables.wide import read_wide
from whenwhy.errors import WhenwhyError

StepLabels = list[np.ndarray] | None


def read_table(source: Any, options: ReadOptions) -> tuple[Dataset, StepLabels, Roles]:
    """The cases of a file, folder or DataFrame; and each step's label, where labels change."""
    if isinstance(source, Path) and source.is_dir():
        labels = options.labels if isinstance(options.labels, Path) else None
        table = open_folder(source, options.sheet, labels)
        is_sorted = FOLDER in table.columns and not options.given("label", "labels")
        options = replace(
            options, id=options.id or FILE, label=FOLDER if is_sorted else options.label
        )
    else:
        table = open_table(source, options.sheet)
    table.decimal = options.decimal
    if holds_a_case_a_row(table, options):
        roles = headless_roles(table, options, isinstance(source, Path) and is_named_as_ucr(source))
    else:
        roles = find_roles(table, options)
    return *arrange(table, roles, options), roles


def arrange(table: Table, roles: Roles, options: ReadOptions) -> tuple[Dataset, StepLabels]:
    if roles.rows == "values":
        table = without_id_rows(table, roles)
    if roles.steps is None:
        data, cases, steps = read_long(table, roles, options)
    elif options.every is not None:
        raise WhenwhyError("every= needs a column of times, and here time runs along the rows.")
    else:
        (data, cases), steps = read_wide(table, roles), None
    y, step_labels = None, None
    if roles.label:
        are_classes = options.task == "classification" or not table.has_header
        labels = read_labels(table, roles.label[0], are_classes)
        y = np.empty(len(data), labels.dtype)
        y[cases[::-1]] = labels[::-1]
        if (changes := y[cases] != labels).any():
            if steps is None or options.window is None:
                raise _changing_label(table, roles, int(np.argmax(changes)))
            y, step_labels = None, _by_step(labels, steps)
    targets = roles.label if table.has_header else []
    inputs = {name: read_static(table, name, cases, options.missing) for name in roles.static}
    data = data.but(y=y, inputs=inputs, targets=targets, layout=roles.in_words(), notes=table.notes)
    if step_labels is None and (steps is None or _is_padded(data)):
        data = without_padding(data)
    return data, step_labels


def _changing_label(table: Table, roles: Roles, row: int) -> WhenwhyError:
    return table.refuse(
        roles.label[0],
        row,
        "but earlier rows of its case have another label. Give window= to cut a recording into "
        'labelled windows, id= if a column tells the cases apart, or label="none" for a channel.',
    )


def _by_step(labels: np.ndarray, steps: Steps) -> list[np.ndarray]:
    """A step of a grid that no row falls on keeps the label before it."""
    rows = np.full(steps.lengths.sum(), -1)
    rows[steps.of_row] = np.arange(len(labels))
    latest = np.maximum.accumulate(np.where(rows < 0, 0, np.arange(len(rows))))
    return list(steps.split(labels[rows[latest]]))


def _is_padded(data: Dataset) -> bool:
    """Whether cases of one length have empty steps at their ends, and nowhere else."""
    if not isinstance(data.X, np.ndarray) or len(data) == 1:
        return False
    if not np.isnan(data.X[..., -2:]).all(axis=(1, 2)).any():
        return False
    is_empty = np.asarray(np.isnan(data.X).all(axis=1))
    return not (is_empty[:, :-1] & ~is_empty[:, 1:]).any()
