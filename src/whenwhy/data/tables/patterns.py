"""What a column's values say about it, judged on the first rows of the table."""

import re
from contextlib import suppress
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from whenwhy.data.labels import MOST_FLOAT_CLASSES
from whenwhy.data.tables.numbers import numbers
from whenwhy.data.tables.table import Table
from whenwhy.errors import WhenwhyError

_ROWS_SEEN = 100_000
_CELLS_SEEN = 200
_LONG_RISE = 20


class Patterns:
    def __init__(self, table: Table) -> None:
        self._whole = table

    @cached_property
    def _head(self) -> Table:
        return self._whole.first(_ROWS_SEEN)

    def _values(self, name: str) -> np.ndarray:
        """NaN throughout unless the column is numbers; what is wrong with it is said later."""
        with suppress(WhenwhyError):
            if self._whole.kind(name) == "number":
                return numbers(self._head, [name])[0]
        return np.full(len(self._head), np.nan)

    def groups(self, names: list[str]) -> np.ndarray:
        """A number for each row, equal where the rows agree in these columns."""
        if not names:
            return np.zeros(len(self._head), dtype=np.int64)
        codes = self._head.encode(names[0])[0].astype(np.int64)
        for name in names[1:]:
            codes = pd.factorize(codes * len(codes) + self._head.encode(name)[0])[0]
        return codes

    def count(self, *names: str) -> int:
        return int(self.groups(list(names)).max()) + 1

    def is_unique(self, *names: str) -> bool:
        return self.count(*names) == len(self._head)

    def is_full(self, name: str) -> bool:
        return not self._head.columns[name].null_count

    def is_discrete(self, name: str) -> bool:
        """Text, or whole numbers."""
        if self._whole.kind(name) != "number":
            return self._whole.kind(name) == "text"
        values = self._values(name)
        return bool(np.all(values == np.round(values)))

    def looks_like_classes(self, name: str) -> bool:
        most = len(self._head) // 2
        if self._whole.kind(name) == "number":
            most = min(most, MOST_FLOAT_CLASSES)
        return self.is_discrete(name) and 1 < self.count(name) <= max(2, most)

    def is_fixed_within(self, name: str, ids: list[str]) -> bool:
        return self.count(*ids, name) == self.count(*ids)

    def blocks(self, name: str) -> int:
        """How many values it takes, if each fills one run of several rows; otherwise 0."""
        codes = self.groups([name])
        is_blocked = np.all(np.diff(codes) >= 0) and np.bincount(codes)[:-1].min(initial=9) > 2
        return int(codes[-1]) + 1 if is_blocked and self.is_discrete(name) else 0

    def holds_whole_days(self, name: str) -> bool:
        cells = self._head.columns[name][:_CELLS_SEEN].to_pylist()
        return not any(re.search(r"[1-9]\d?:\d\d|:0?[1-9]", str(cell)) for cell in cells)

    def dwells(self, name: str) -> bool:
        """Whether it is discrete, and mostly stays as it was in the row before."""
        stays = np.diff(self.groups([name])) == 0
        return 2 * stays.sum() > len(stays) and self.is_discrete(name)

    def orders(self, name: str, within: list[str]) -> bool:
        """Whether it could put each group's rows in order: it mostly rises, or sorts evenly."""
        gaps = self._gaps(name, within)
        return 10 * (gaps > 0).sum() > 9 * len(gaps) or _are_even(self._gaps(name, within, True))

    def ticks(self, name: str, within: list[str]) -> bool:
        """Whether it always rises, by much the same amount, as a clock or a counter does."""
        return _are_even(self._gaps(name, within))

    def climbs(self, name: str, within: list[str]) -> bool:
        """Whether it ticks, or rises for longer than a measurement is likely to."""
        gaps = self._gaps(name, within)
        return _are_even(gaps) or (len(gaps) >= _LONG_RISE and bool(np.all(gaps > 0)))

    def orderly(self, names: list[str], within: list[str]) -> list[str]:
        """Those columns of numbers that may yet be fixed, climb, or change in blocks.

        The first rows rule that out for most channels, all at once.
        """
        first = self._whole.first(_CELLS_SEEN)
        groups = Patterns(first).groups(within)
        order = np.argsort(groups, kind="stable")
        with suppress(WhenwhyError), np.errstate(all="ignore"):
            gaps = np.diff(numbers(first, names)[:, order])
            falls = (gaps[:, np.diff(groups[order]) == 0] < 0).any(axis=1)
            is_restless = (np.abs(gaps[:, 1:] * gaps[:, :-1]) > 0).any(axis=1)
            return list(compress(names, ~(falls & is_restless)))
        return names

    def _gaps(self, name: str, within: list[str], sort: bool = False) -> np.ndarray:
        groups, values = self.groups(within), self._values(name)
        order = np.lexsort((values, groups) if sort else (groups,))
        with np.errstate(invalid="ignore"):
            return np.diff(values[order])[np.diff(groups[order]) == 0]


def _are_even(gaps: np.ndarray) -> bool:
    if len(gaps) < 3 or not np.all(gaps > 0):
        return False
    return bool(np.isclose(gaps, np.median(gaps), rtol=0.05, atol=0).mean() > 0.9)
