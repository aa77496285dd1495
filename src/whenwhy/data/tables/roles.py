"""The roles that columns can have, and the state of the search for them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from whenwhy.data.options import ReadOptions, Rows, as_names
from whenwhy.data.tables import names
from whenwhy.data.tables.patterns import Patterns
from whenwhy.data.tables.steps import StepColumns
from whenwhy.data.tables.table import Table
from whenwhy.errors import WhenwhyError, listed

_ROWS = {
    "cases": "one row a case",
    "channels": "one row for each case and channel",
    "steps": "one row a step",
    "values": "one row a value",
}


@dataclass
class Roles:
    """Column names by role. `steps` is set if time runs along the rows, and `values` if not."""

    rows: Rows = "steps"
    id: list[str] = field(default_factory=list)
    time: list[str] = field(default_factory=list)
    channel: list[str] = field(default_factory=list)
    label: list[str] = field(default_factory=list)
    static: list[str] = field(default_factory=list)
    unit: list[str] = field(default_factory=list)
    row_number: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    steps: StepColumns | None = None

    def in_words(self) -> str:
        parts = {"ids": self.id, "times": self.time, "channel names": self.channel}
        parts |= {"values": self.values if self.channel else [], "units": self.unit}
        parts |= {"labels": self.label, "static features": self.static}
        parts |= {"row numbers": self.row_number}
        said = [f"{role} in {quoted(columns)}" for role, columns in parts.items() if columns]
        if self.steps:
            said.append(f"steps in {self.steps.names[0]!r} to {self.steps.names[-1]!r}")
        return "; ".join([_ROWS[self.rows], *said])


def quoted(columns: list[str]) -> str:
    return listed(map(repr, columns), 12)


def only(role: str, candidates: list[str]) -> list[str]:
    """At most one candidate may be left for a role."""
    if len(candidates) > 1:
        several = ", or several that together make it" if role in ("id", "time") else ""
        raise WhenwhyError(
            f"each of {quoted(candidates)} could be the {role} column. Name one with "
            f"{role}={several}."
        )
    return candidates


class Search:
    """Columns leave `free` as their roles are found."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.options, self.seen = table, options, Patterns(table)
        self.free, self.roles = table.names, Roles()

    def take(self, columns: list[str]) -> list[str]:
        if taken := set(columns):
            self.free = [name for name in self.free if name not in taken]
        return columns

    def take_given(self, option: str) -> list[str]:
        return self.take([*map(self.table.find, as_names(getattr(self.options, option)))])

    def take_row_numbers(self) -> None:
        def is_row_number(name: str) -> bool:
            if names.is_unnamed(name) or names.names_an_id(name):
                counts = self.seen.is_unique(name) or self.seen.ticks(name, self.roles.id)
                return counts and self.seen.is_discrete(name)
            return names.key(name) in names.ROW_NUMBERS and self.seen.ticks(name, self.roles.id)

        self.roles.row_number = self.take(self.where(is_row_number))

    def is_open(self, option: str) -> bool:
        return getattr(self.options, option) is None

    @property
    def lacks_labels(self) -> bool:
        return not self.roles.label and not self.options.given("label", "labels")

    def where(self, test: Callable[[str], object]) -> list[str]:
        return [name for name in self.free if test(name)]

    def named(self, keys: frozenset[str]) -> list[str]:
        return self.where(lambda name: names.key(name) in keys)

    def of_kind(self, *kinds: str) -> list[str]:
        return self.where(lambda name: self.table.kind(name) in kinds)

    def measurements(self) -> list[str]:
        others = (name for name in self.of_kind("number") if not names.names_an_id(name))
        return [n for n in others if not (names.is_unnamed(n) and self.seen.is_discrete(n))]
