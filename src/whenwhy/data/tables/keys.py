"""Ids, channel names, labels and static features from columns."""

import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa

from whenwhy.data.labels import MOST_FLOAT_CLASSES, spelling_key
from whenwhy.data.tables import names
from whenwhy.data.tables.numbers import numbers
from whenwhy.data.tables.table import Table, is_text

_PLAIN_MARKS = str.maketrans(",−", ".-")
_WHOLE = re.compile(r"(0|-?[1-9]\d{0,17})(\.0+)?")


def read_keys(table: Table, columns: list[str], what: str = "id") -> tuple[np.ndarray, np.ndarray]:
    """Each row's position among the distinct keys, and those keys. Several columns join with /."""
    codes, distinct = table.complete(columns[0], what)
    keys = as_ids(distinct)
    if keys.dtype.kind == "U" and what == "channel":
        keys = _one_spelling_each(keys.tolist(), codes, table.notes, symbol=2)
    elif keys.dtype.kind == "U" and len(set(np.char.lower(keys))) < len(keys):
        table.notes.append(
            f"Some ids in {columns[0]!r} differ only in letter case; they stay apart."
        )
    if len(pd.unique(keys)) < len(keys):  # also 1 and 1.0
        merged, distinct = pd.factorize(keys)
        codes, keys = merged[codes], distinct.astype(keys.dtype)
    if len(columns) == 1:
        return codes, keys
    more_codes, more = read_keys(table, columns[1:], what)
    codes, pairs = pd.factorize(codes.astype(np.int64) * len(more) + more_codes)
    return codes, np.array([f"{keys[p // len(more)]}/{more[p % len(more)]}" for p in pairs])


def as_ids(distinct: pa.Array) -> np.ndarray:
    """Whole numbers as integers. Anything else, such as 007, stays as written."""
    if pa.types.is_integer(distinct.type):
        return np.asarray(distinct)
    written = [str(cell) for cell in distinct.to_pylist()]
    whole = [match[1] for cell in written if (match := _WHOLE.fullmatch(cell))]
    return np.array(whole, dtype=np.int64) if len(whole) == len(written) else np.array(written)


def read_labels(table: Table, name: str, are_classes: bool = False) -> np.ndarray:
    """Each row's label. Whole numbers are classes if they are few or are said to be classes."""
    codes, distinct = table.complete(name, "label")
    are_few = are_classes or names.names_a_label(name) or len(distinct) <= MOST_FLOAT_CLASSES
    if not is_text(distinct) and (labels := np.asarray(distinct)).dtype.kind in "biuf":
        return (labels if are_few else labels.astype(float))[codes]
    written = [str(cell) for cell in distinct.to_pylist()]
    is_numeric = [isinstance(spelling_key(cell.translate(_PLAIN_MARKS)), float) for cell in written]
    if table.kind(name) != "number" or (are_few and not all(is_numeric)):
        return _one_spelling_each(written, codes, table.notes, symbol=1)[codes]
    values = np.empty(len(written))
    values[codes] = numbers(table, [name])[0]
    if not are_few or np.any(values != np.round(values)):
        return values[codes]
    plain = (w if w.isdecimal() else f"{v + 0:.0f}" for w, v in zip(written, values, strict=True))
    return np.array(list(plain))[codes]


def read_static(table: Table, name: str, cases: np.ndarray, missing: float | None) -> np.ndarray:
    """Each case's value, which one of its rows is enough to give; NaN or "" where none does."""
    if table.kind(name) in ("number", "empty"):
        values = numbers(table, [name])[0]
        if missing is not None:
            values[values == missing] = np.nan
        is_given, own = ~np.isnan(values), np.full(cases.max() + 1, np.nan, values.dtype)
    else:
        codes, distinct = table.encode(name)
        values = np.array([str(cell or "") for cell in distinct.to_pylist()])[codes]
        is_given, own = values != "", np.zeros(cases.max() + 1, values.dtype)
    own[cases[is_given]] = values[is_given]
    if (changes := is_given & (own[cases] != values)).any():
        problem = "but a later row of its case has another value. Take it out of static=."
        raise table.refuse(name, int(changes.argmax()), problem)
    return own


def _one_spelling_each(
    written: list[str], codes: np.ndarray, notes: list[str], symbol: int
) -> np.ndarray:
    """`walking` joins `Walking`, if that is more common.

    Up to `symbol` letters, case matters: a class `a` is not `A`, and a channel `Co` is not `CO`.
    """
    usual: dict[str, str] = {}
    plain = [unicodedata.normalize("NFKC", cell) for cell in written]
    keys = [cell.casefold().removesuffix(".") if len(cell) > symbol else cell for cell in plain]
    for index in np.argsort(-np.bincount(codes), kind="stable"):
        if usual.setdefault(keys[index], written[index]) != written[index]:
            notes.append(f"{written[index]!r} was read as {usual[keys[index]]!r}.")
    return np.array([usual[key] for key in keys])
