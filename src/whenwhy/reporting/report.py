"""`report`: one HTML page for three readers, which needs no network."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from whenwhy.api.registry import explainer_class
from whenwhy.errors import WhenwhyError
from whenwhy.progress import progress_bar
from whenwhy.reporting import page, viewer
from whenwhy.reporting.frame import Frame
from whenwhy.reporting.parts import Outcome, parts_of
from whenwhy.reporting.study import Request, Study
from whenwhy.storage import PathLike, write_whole

# With the plotting script and the pictures, these keep a page under 10 MB whatever the data.
_POINTS_IN_ALL = 30_000
_MOST_LISTED = 10_000


@dataclass(frozen=True)
class Report:
    """The page, and its main findings as `summary` sentences."""

    html: str = field(repr=False)
    summary: list[str]

    def describe(self) -> str:
        return "\n".join(self.summary)

    def save(self, path: PathLike) -> Path:
        return write_whole(path, self.html.encode(errors="replace"))

    def _repr_html_(self) -> str:
        source, style = html.escape(self.html), "width:100%;height:760px;border:0"
        return f'<iframe sandbox="allow-scripts" srcdoc="{source}" style="{style}"></iframe>'


def report(
    model: Any,
    data: Any,
    *,
    background: Any = None,
    methods: str | Sequence[str] = "auto",
    against: Any = None,
    target: int | None = None,
    cases: int | Sequence[Any] = 12,
    title: str | None = None,
    note: str = "",
    seed: int = 0,
    progress: bool | None = None,
) -> Report:
    """What the model decided about `data`, what it goes by, and how far that can be trusted.

    Args:
        background: the training set, or other ordinary series.
        methods: names from `ww.methods()`. The first that gives maps is used throughout.
        against: a class. Each case is explained by what sets its answer apart from this class.
        target: for a model with several numeric outputs, the one to explain; by default the first.
        cases: how many to explain one by one, or a list of their ids.
        title: the page's heading.
        note: a sentence to put under the title, such as where the model came from.
        seed: of everything random.
        progress: whether to show a progress bar; by default only on a terminal or in a notebook.
    """
    named = [methods] if isinstance(methods, str) else methods
    names = list(dict.fromkeys(explainer_class(name).name for name in named))
    if not names:
        raise WhenwhyError("methods= is empty. Name at least one, such as 'auto'.")
    request = Request(model, data, background, names, against, target, cases, seed)
    with progress_bar(1, "Writing the report", "part", progress) as bar:
        study = Study.of(request)
        parts, outcomes = parts_of(study), []
        bar.total = len(parts)
        for part in parts:
            outcomes.append(part.attempt(study))
            bar.update()
    name, verb = study.data.name, "forecast" if study.is_forecast else "decided"
    source = page.render(
        "whenwhy.reporting",
        "report.html",
        scripts=["report.js"],
        styles=["report.css"],
        title=title or f"Why the model {verb} as it did{': ' if name else ''}{name}",
        note=note,
        study=study,
        outcomes=outcomes,
        content={"index": viewer.index(study, _MOST_LISTED), "cases": _cases(study, outcomes)},
    )
    return Report(source, [sentence for outcome in outcomes for sentence in outcome.summary])


def _cases(study: Study, outcomes: list[Outcome]) -> list[dict[str, Any]]:
    views, budget = [], _POINTS_IN_ALL // len(study.shown)
    for turn, position in enumerate(study.shown.tolist()):
        cards = [outcome.section.cards[turn] for outcome in outcomes if outcome.section.cards]
        relevance = next((card.shading.values for card in cards if card.shading), None)
        frame = Frame.within(budget, study.data[position], relevance)
        views.append(viewer.case_view(study, position, frame, cards))
    return views
