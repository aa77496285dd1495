"""Labels that come from somewhere else than the series: `labels=`."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from whenwhy.data.dataset import Dataset, counted
from whenwhy.data.errors import errors_begin
from whenwhy.data.formats.arrays import map_npy
from whenwhy.data.labels import spelling_key
from whenwhy.data.options import ReadOptions
from whenwhy.data.tables import names
from whenwhy.data.tables.keys import read_keys, read_labels
from whenwhy.data.tables.patterns import Patterns
from whenwhy.data.tables.sources import open_table
from whenwhy.data.tables.table import Table
from whenwhy.errors import WhenwhyError, listed


def with_labels(data: Dataset, options: ReadOptions, id_columns: list[str]) -> Dataset:
    source: Any = options.labels
    if isinstance(source, Mapping):
        source = pd.Series(source)
    ids, name, notes = None, "", []
    if isinstance(source, pd.Series):
        ids, labels, name = source.index.to_numpy(), source.to_numpy(), str(source.name or "")
    elif not isinstance(source, Path | pd.DataFrame):
        labels = np.atleast_1d(source)
    else:
        with errors_begin(f"in {source.name}," if isinstance(source, Path) else "in the labels,"):
            if isinstance(source, Path) and source.suffix.casefold() == ".npy":
                labels = np.array(map_npy(source), ndmin=1)
            else:
                table = open_table(source)
                table.decimal = options.decimal
                ids, labels, column = _from_table(table, id_columns, options.label)
                name, notes = column if table.has_header else "", table.notes
    y = _in_order(data, labels, notes) if ids is None else _by_id(data, ids, labels, notes)
    return data.but(y=y, task=None, targets=[name] if name else [], notes=[*data.notes, *notes])


def _from_table(
    table: Table, id_columns: list[str], label: str | None
) -> tuple[np.ndarray | None, np.ndarray, str]:
    """The ids, if it has any, the labels, and the label column's name, from a table of labels."""
    if len(table.columns) == 1:
        if names.names_an_id(table.names[0]):
            raise WhenwhyError(f"the only column is {table.names[0]!r}. Add one of labels.")
        return None, read_labels(table, table.names[0]), table.names[0]
    chosen = [table.find(label)] if label else []
    free = [name for name in table.names if name not in chosen and table.kind(name) != "empty"]
    likely = (name for name in free if names.key(name) in names.LIKELY_IDS)
    if len(free + chosen) > 2 and any(map(Patterns(table).is_unique, likely)):
        # Beside ids such as "sample", the index that pandas wrote only numbers the rows.
        free = [name for name in free if not names.is_unnamed(name)]
    by_key = {names.key(name): name for name in free}
    ids = [by_key[names.key(name)] for name in id_columns if names.key(name) in by_key]
    ids = ids or [name for name in free if names.names_an_id(name)][:1]
    ids = ids or [name for name in free if not names.names_a_label(name)][:1]
    others = [name for name in free if name not in ids]
    chosen = chosen or list(filter(names.names_a_label, others))
    chosen = chosen or [n for n in others if names.key(n) in names.LIKELY_LABELS] or others
    if len(chosen) != 1 or not ids:
        raise WhenwhyError(
            f"say which column holds the labels with label=: {listed(chosen or free)}."
        )
    codes, keys = read_keys(table, ids)
    return keys[codes], read_labels(table, chosen[0]), chosen[0]


def _in_order(data: Dataset, labels: np.ndarray, notes: list[str]) -> np.ndarray:
    if len(labels) != len(data):
        raise WhenwhyError(
            f"there are {len(labels):,} labels for {len(data):,} cases. Give one for each, or a "
            "table of ids and labels."
        )
    if not np.array_equal(data.ids, np.arange(len(data))):
        notes.append("The labels have no ids, so they were matched to the cases in order.")
    return labels


def _by_id(data: Dataset, ids: np.ndarray, labels: np.ndarray, notes: list[str]) -> np.ndarray:
    """Match labels to cases by id: as written, or else as 7 matches 007 and `a` matches `A.csv`."""
    exact: dict[str, int] = {}
    for row, id in enumerate(map(str, ids)):
        if labels[first := exact.setdefault(id, row)] != labels[row]:
            raise WhenwhyError(
                f"the labels give case {id} both {labels[first]} and {labels[row]}. Keep one."
            )
    rows = [exact.get(str(id)) for id in data.ids]
    if None in rows:
        loose = {_loose(id): row for id, row in exact.items()}
        uses = Counter(map(_loose, exact)) + Counter(map(_loose, data.ids))
        rows = [
            loose.get(_loose(id)) if row is None and uses[_loose(id)] == 2 else row
            for id, row in zip(data.ids, rows, strict=True)
        ]
    if bare := [id for id, row in zip(data.ids, rows, strict=True) if row is None]:
        raise WhenwhyError(
            f"the labels leave out {counted(len(bare), 'case')}: {listed(bare, 5)}. Their own ids "
            f"are {listed(exact, 5)}. Add the missing labels, or remove those cases."
        )
    used = set(rows)
    if spare := [id for id, row in exact.items() if row not in used]:
        notes.append(f"Left out {counted(len(spare), 'label')} with no case: {listed(spare, 5)}.")
    return labels[np.array(rows)]


def _loose(id: Any) -> Any:
    text = re.sub(r"\.(csv|tsv|txt|xlsx|parquet)$", "", str(id).rsplit("/", 1)[-1], flags=re.I)
    # As floats, long ids would merge.
    return int(text) if re.fullmatch(r"\d{1,100}", text) else spelling_key(text)
