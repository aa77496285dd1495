"""Tables of bare numbers, such as the UCR archive's: which column, if any, is the label?"""

import re
from pathlib import Path

from whenwhy.data.options import NONE, ReadOptions, as_names
from whenwhy.data.tables.patterns import Patterns
from whenwhy.data.tables.roles import Roles
from whenwhy.data.tables.steps import StepColumns
from whenwhy.data.tables.table import Table
from whenwhy.errors import WhenwhyError


def is_named_as_ucr(path: Path) -> bool:
    return path.suffix.casefold() == ".tsv" or bool(re.search("_(TRAIN|TEST)$", path.stem))


def holds_a_case_a_row(table: Table, options: ReadOptions) -> bool:
    if table.has_header or options.given("time", "channel", "value"):
        return False
    if options.rows is not None:
        return options.rows == "cases"
    if options.label in ("first", "last", NONE):
        return True
    is_timed = table.kind(table.names[0]) in ("date", "clock")
    return len(table.columns) > 1 and not is_timed and not options.given("id", "window")


def headless_roles(table: Table, options: ReadOptions, is_ucr: bool) -> Roles:
    ids, ignored, static = (
        [table.find(name) for name in as_names(given)]
        for given in (options.id, options.ignore, options.static)
    )
    rest = [name for name in table.names if name not in ids + ignored + static]
    if not rest:
        raise WhenwhyError("no column is left for the values. Check id= and ignore=.")
    if options.labels is not None:
        label = []
        if not ignored and (end := _labelled_end(table, rest, is_ucr=False)):
            raise WhenwhyError(f"{end!r} seems to hold labels too. Leave it out with ignore=.")
    elif options.label is not None:
        ends = {"first": rest[:1], "last": rest[-1:], NONE: []}
        label = ends[options.label] if options.label in ends else [table.find(options.label)]
    elif (end := _labelled_end(table, rest, is_ucr)) and not _counts_rows(table, rest):
        label = [end]
    else:
        raise WhenwhyError(
            "it has no header, so its columns are in doubt. If each row is a series, give "
            'label="first", label="last" or label="none". If each row is a moment, give '
            'rows="steps". Other options know the columns as "column 1" and so on.'
        )
    steps = StepColumns({"": [name for name in rest if name not in label]})
    return Roles("cases", id=ids, label=label, static=static, steps=steps)


def _counts_rows(table: Table, names: list[str]) -> bool:
    """Whether it starts with a time, or with an id and a time."""
    seen = Patterns(table)
    return seen.ticks(names[0], []) or seen.ticks(names[1], names[:1])


def _labelled_end(table: Table, names: list[str], is_ucr: bool) -> str | None:
    seen = Patterns(table)
    first, middle, last = (seen.looks_like_classes(names[i]) for i in (0, len(names) // 2, -1))
    if is_ucr and len(names) > 2 and (not last or seen.is_discrete(names[0])):
        return names[0]
    for name, is_classes in ((names[0], first), (names[-1], last)):
        stands_out = table.kind(name) == "text" or (first != last and not middle)
        if is_classes and stands_out and len(names) > 3:
            return name
    return None
