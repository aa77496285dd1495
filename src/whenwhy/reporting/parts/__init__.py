"""The parts of a report. Each is a function from a `Study` to a `Section`, and a line below."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from whenwhy.errors import WhenwhyError, gist
from whenwhy.reporting.content import Section
from whenwhy.reporting.parts import (
    accuracy,
    audit,
    averages,
    channels,
    comparison,
    forecasts,
    frequencies,
    marks,
    methods,
    mistakes,
    own_account,
    reproduce,
    rules,
)
from whenwhy.reporting.study import Study


@dataclass(frozen=True)
class Part:
    """`make` gives an empty section where the part does not apply, such as channels to one."""

    key: str
    title: str
    make: Callable[[Study], Section]

    def attempt(self, study: Study) -> "Outcome":
        """Whatever stops one part, the reader is told of it and still gets the others."""
        try:
            return Outcome(self, self.make(study))
        except WhenwhyError as error:
            return Outcome(self, Section(), str(error))
        except Exception as error:
            return Outcome(self, Section(), f"It failed ({gist(error)}).")


@dataclass(frozen=True)
class Outcome:
    """A part's section, or the `reason` why it is left out."""

    part: Part
    section: Section
    reason: str = ""

    @property
    def summary(self) -> list[str]:
        left_out = f"“{self.part.title}” is left out: {self.reason}"
        return [left_out] if self.reason else self.section.summary


def parts_of(study: Study) -> list[Part]:
    """In the order of each case's cards, and of the summary."""
    right = "How close it comes" if study.classes is None else "How often it is right"
    opening = [Part("accuracy", right, accuracy.section)]
    places = [
        Part("averages", "Where it usually looks", averages.section),
        Part("channels", "Which channels matter", channels.section),
    ]
    if study.is_forecast:
        opening = [
            Part("accuracy", right, forecasts.accuracy),
            Part("drivers", "What drives each step ahead", forecasts.drivers),
        ]
        places = []  # the drivers say the same, for every step ahead
    return [
        *opening,
        *(
            Part(f"method-{name}", title, partial(methods.section, name))
            for name, title in methods.titles(study).items()
        ),
        Part("rules", "Its rules, in words", rules.section),
        Part("own-account", "What it says of itself", own_account.section),
        *places,
        Part("frequencies", "Which frequencies matter", frequencies.section),
        Part("mistakes", "Mistakes, grouped by their evidence", mistakes.section),
        Part("marks", "Against people's marks", marks.section),
        Part("comparison", "The methods, compared", comparison.section),
        Part("audit", "The audit of the model", audit.section),
        Part("reproduce", "To reproduce this page", reproduce.section),
    ]
