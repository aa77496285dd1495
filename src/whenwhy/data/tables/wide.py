"""Tables in which time runs along the rows: one row a case, or a case and a channel."""

import numpy as np
import pandas as pd

from whenwhy.data.dataset import Dataset
from whenwhy.data.limits import check_size
from whenwhy.data.tables.keys import read_keys
from whenwhy.data.tables.numbers import numbers
from whenwhy.data.tables.roles import Roles
from whenwhy.data.tables.table import Table
from whenwhy.errors import WhenwhyError


def read_wide(table: Table, roles: Roles) -> tuple[Dataset, np.ndarray]:
    """The cases, still padded, and the case that each row belongs to."""
    assert roles.steps is not None
    groups = roles.steps.groups
    values = numbers(table, roles.steps.names).T.reshape(len(table), len(groups), -1)
    if roles.id:
        cases, ids = read_keys(table, roles.id)
    else:
        cases = np.zeros(len(table), dtype=int) if roles.channel else np.arange(len(table))
        ids = np.unique(cases)
    if not roles.channel:
        _refuse_repeats(table, cases, roles.id)
        channels = list(groups) if len(groups) > 1 else None
        X = np.ascontiguousarray(values)
        return Dataset(X, ids=ids, channels=channels, times=roles.steps.times), cases
    if len(groups) > 1:
        raise WhenwhyError(f"both {roles.channel[0]!r} and the header name channels. Keep one.")
    rows, names = read_keys(table, roles.channel, "channel")
    _refuse_repeats(table, cases.astype(np.int64) * len(names) + rows, roles.id + roles.channel)
    shape = (len(ids), len(names), values.shape[-1])
    check_size(8 * np.prod(shape, dtype=float), "its cases take", "Check id= and channel=.")
    X = np.full(shape, np.nan, values.dtype)
    X[cases, rows] = values[:, 0]
    if absent := len(ids) * len(names) - len(table):
        table.notes.append(f"{absent:,} channel(s) of some cases have no row, so they are missing.")
    return Dataset(X, ids=ids, channels=list(names), times=roles.steps.times), cases


def _refuse_repeats(table: Table, keys: np.ndarray, columns: list[str]) -> None:
    if (is_repeat := pd.Index(keys).duplicated()).any():
        problem = "for the second time. Remove one row, or name other columns with id=."
        raise table.refuse(columns[-1], int(is_repeat.argmax()), problem)
