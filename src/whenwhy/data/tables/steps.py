"""Column names that number the steps: `t0, t1, ...`, `x_1, y_1, x_2, ...`, or dates."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from whenwhy.data.tables.cells import kind_of
from whenwhy.data.tables.table import Table, text_column
from whenwhy.data.tables.times import read_times

_NUMBERED = re.compile(r"(.*?)((?:^-)?\d+(?:[.,]\d+)?(?:[eE][-+]\d+)?)(\D{0,4})")
_LONGEST_NAME = 200  # the pattern takes quadratic time
_COUNTS_BACK = re.compile(r"(^|[\W_])(lag[\W_]*|t ?- ?)$", re.IGNORECASE)


@dataclass(frozen=True)
class StepColumns:
    """For each prefix, its columns in the order of time. `times` is None if they only count."""

    groups: dict[str, list[str]]
    times: np.ndarray | None = None
    are_dated: bool = False

    @property
    def names(self) -> list[str]:
        return [name for group in self.groups.values() for name in group]


def find_step_columns(names: list[str], dates: str | None) -> StepColumns | None:
    dated = [name for name in names if kind_of(name) in ("date", "clock")]
    if len(dated) > 1:
        header = Table({"header": text_column(dated)}, lambda _: "the header")
        times = read_times(header, ["header"], dates).values
        return StepColumns({"": [dated[i] for i in np.argsort(times)]}, np.sort(times), True)
    numbered: dict[tuple[str, str], dict[float, str]] = defaultdict(dict)
    for name in names:
        if len(name) <= _LONGEST_NAME and (match := _NUMBERED.fullmatch(name)):
            sign = -1 if _COUNTS_BACK.search(match[1]) else 1
            numbered[match[1], match[3]][sign * float(match[2].replace(",", "."))] = name
    steps = max([[], *map(sorted, numbered.values())], key=len)
    is_run = bool(np.all(np.diff(steps) == 1))
    if len(steps) < (2 if is_run else 3):  # PM2.5 and PM10 are no steps
        return None
    alike = {around: group for around, group in numbered.items() if sorted(group) == steps}
    suffixes_differ = len({suffix for _, suffix in alike}) > 1  # as in t0_x, t0_y; unlike 400nm
    groups = {}
    for (prefix, suffix), group in alike.items():
        channel = prefix.strip(" _-.([") + (suffix.strip(" )]") if suffixes_differ else "")
        groups[channel] = [group[step] for step in steps]
    return StepColumns(groups, None if is_run and steps[0] in (0, 1) else np.array(steps))
