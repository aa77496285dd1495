"""`Rules` drawn: the tree, read downwards like an outline, and one case's path through it."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from whenwhy.data.dataset import Dataset
from whenwhy.explanations import drawing, rules_words
from whenwhy.explanations.drawing import AGAINST, FOR, INK, NEUTRAL, literal
from whenwhy.explanations.rule_tree import RuleTree, Split
from whenwhy.explanations.wording import percent, predicted

if TYPE_CHECKING:
    from whenwhy.explanations.rules import Rules

# In inches.
_SPLIT_HEIGHT, _LEAF_HEIGHT, _HEADING_HEIGHT, _KEY_HEIGHT = 1.2, 0.4, 0.6, 0.45
_INDENT, _DEEPEST_INDENT, _PICTURE_WIDTH = 0.48, 2.9, 3.5
_LETTERS_PER_INCH = 13
_KEY = (
    "Each picture shows a real series that meets the condition (orange) and one that does not "
    "(blue). The events that count are marked; shading and dashes show limits on time and level."
)


@dataclass(frozen=True)
class _Row:
    """A node, the examples that reach it, and the answer and row that lead to it."""

    node: RuleTree
    examples: np.ndarray
    depth: int = 0
    answer: str = ""
    parent: "_Row | None" = None

    @property
    def height(self) -> float:
        return _SPLIT_HEIGHT if isinstance(self.node, Split) else _LEAF_HEIGHT


def tree_height(rules: "Rules", *, with_heading: bool = True) -> float:
    splits = rules.n_nodes // 2
    above = _HEADING_HEIGHT * with_heading + _KEY_HEIGHT * bool(rules.depth)
    return above + splits * _SPLIT_HEIGHT + (splits + 1) * _LEAF_HEIGHT + 0.1


def plot_tree(rules: "Rules", ax: Any = None, *, with_heading: bool = True) -> Figure:
    canvas, top = _canvas(ax, tree_height(rules, with_heading=with_heading)), 0.0
    if with_heading:
        heading, colour = rules_words.standing(rules), INK if rules.is_reliable else FOR
        _write(canvas, 0.1, _HEADING_HEIGHT / 2, heading, drawing.WIDTH, colour=colour)
        top += _HEADING_HEIGHT
    if rules.depth:
        _write(canvas, 0.1, top + _KEY_HEIGHT / 2, _KEY, drawing.WIDTH + 1, size=8.5)
        top += _KEY_HEIGHT
    letters, numbers = iter(rules.conditions), iter(range(rules.n_nodes))
    indent = min(_INDENT, _DEEPEST_INDENT / max(1, rules.depth))
    places = {}
    for row in _rows(_Row(rules.tree, np.arange(len(rules.examples))), rules.examples):
        x, y = places[id(row.node)] = 0.25 + row.depth * indent, top + row.height / 2
        if row.parent:
            _draw_branch(canvas, places[id(row.parent.node)], (x, y), row.answer)
        if isinstance(row.node, Split):
            _draw_split(canvas, x, y, next(letters), row, rules.examples)
        else:
            _draw_leaf(canvas, x, y, next(numbers), rules)
        top += row.height
    return drawing.figure_of(canvas)


def plot_case(rules: "Rules", ax: Any = None) -> Figure:
    """A panel for each question on the case's path, with the events that were counted."""
    steps, data = rules_words.path(rules, rules.fired[0]), rules.data
    count = max(1, len(steps))
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(count, figsize=(drawing.WIDTH, 0.8 + 2 * count), layout="constrained")[1]
    panels = [panel for (panel,) in drawing.blocks(ax, count, 1)]
    times, usual = drawing.time_axis(data, 0), rules.usual_range(0)
    for panel, (key, condition) in zip(panels, steps or [("", None)], strict=True):
        channel = condition.channel if condition else 0
        panel.plot(times, data.X[0][channel], color=NEUTRAL if condition else INK, linewidth=1)
        if usual:
            drawing.draw_usual(panel, times, usual, channel)
        lines = [_case_heading(rules)] if panel is panels[0] else []
        if condition:
            panel.plot(times, condition.curve(data.X[0]), color=INK, linewidth=1.2)
            condition.draw(panel, data)
            lines += textwrap.wrap(f"{key}: {condition.with_evidence(data)}.", 115)
        panel.set_title(literal("\n".join(lines), 600), loc="left", fontsize=9.5, color=INK)
        drawing.label_panels([panel], data, [channel])
    for panel in panels[:-1]:
        panel.set_xlabel("")
    return drawing.figure_of(panels[0])


def _case_heading(rules: "Rules") -> str:
    verdict = f"{predicted(rules, 0)}. {rules_words.comparison(rules, 0)}."
    usual = rules.usual_range(0)
    key = f"The grey band is the usual range of {usual.group}.\n" if usual else ""
    return f"Case {rules.data.ids[0]}: {verdict}\n{key}"


def _canvas(ax: Any, height: float) -> Axes:
    """Bare axes whose units are inches from the top left, in a figure of the usual size."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(figsize=(drawing.WIDTH, height))
    canvas = ax.add_axes((0, 0, 1, 1)) if isinstance(ax, Figure) else drawing.blocks(ax, 1, 1)[0][0]
    canvas.set(xlim=(0, drawing.WIDTH), ylim=(height, 0))
    canvas.set_axis_off()
    return canvas


def _rows(row: _Row, examples: Dataset) -> Iterator[_Row]:
    yield row
    if isinstance(row.node, Split):
        goes = row.node.condition.holds(examples.X)[row.examples]
        for answer, node, members in (("yes", row.node.yes, goes), ("no", row.node.no, ~goes)):
            yield from _rows(
                _Row(node, row.examples[members], row.depth + 1, answer, row), examples
            )


def _write(
    canvas: Axes, x: float, y: float, text: str, width: float, size: float = 9.5, colour: str = INK
) -> None:
    lines = textwrap.fill(text, int(width * _LETTERS_PER_INCH), max_lines=7)
    canvas.text(x, y, literal(lines, 900), va="center", size=size, color=colour)


def _draw_branch(
    canvas: Axes, start: tuple[float, float], end: tuple[float, float], answer: str
) -> None:
    colour, (x, y) = FOR if answer == "yes" else AGAINST, end
    canvas.plot(
        [start[0], start[0], x], [start[1], y, y], color=colour, zorder=1 + (answer == "yes")
    )
    canvas.text(start[0] + 0.04, y - 0.04, answer, color=colour, fontsize=8.5)


def _draw_leaf(canvas: Axes, x: float, y: float, position: int, rules: "Rules") -> None:
    rule = rules.rules[position]
    box = {"boxstyle": "round,pad=0.3", "facecolor": drawing.BAND, "linewidth": 0}
    label = literal(f"Rule {position + 1}: {rule.outcome_in_words}", 50)
    answer = canvas.text(
        x - 0.04, y, label, va="center", size=9.5, weight="bold", color=INK, bbox=box
    )
    record = f"covers {percent(rule.coverage or 0)}"
    if rule.precision is not None:
        record += f"; the model agrees on {percent(rule.precision)}"
    beside: dict[str, Any] = {"xycoords": answer, "xytext": (9, 0), "textcoords": "offset points"}
    canvas.annotate(record, (1, 0.5), va="center", fontsize=8.5, color=INK, **beside)


def _draw_split(canvas: Axes, x: float, y: float, key: str, row: _Row, examples: Dataset) -> None:
    assert isinstance(row.node, Split)
    condition: Any = row.node.condition
    disc = {"boxstyle": "circle,pad=0.3", "facecolor": INK, "linewidth": 0}
    canvas.text(
        x, y, key, ha="center", va="center", size=9, weight="bold", color="white", bbox=disc
    )
    left, words = drawing.WIDTH - _PICTURE_WIDTH - 0.1, condition.words(examples)
    _write(canvas, x + 0.22, y, words, left - x - 0.8)
    place = (left, y - _SPLIT_HEIGHT / 2 + 0.05, _PICTURE_WIDTH, _SPLIT_HEIGHT - 0.25)
    picture = canvas.inset_axes(place, transform=canvas.transData)
    is_met = condition.holds(examples.X)
    shown = {
        colour: case
        for colour, side in ((AGAINST, ~is_met), (FOR, is_met))
        for case in [*row.examples[side[row.examples]], *np.flatnonzero(side)][:1]
    }
    for colour, case in shown.items():
        times, series = drawing.time_axis(examples, case), examples.X[case]
        picture.plot(times, series[condition.channel], color=colour, linewidth=0.5, alpha=0.3)
        picture.plot(times, condition.curve(series), color=colour, linewidth=0.9, alpha=0.8)
        condition.draw_events(picture, examples, case, colour)
    condition.draw_range(picture, examples, shown.get(FOR, shown.get(AGAINST)))
    drawing.label_panels([picture], examples, [condition.channel])
    picture.set(xlabel="", ylabel="")
    picture.xaxis.get_offset_text().set_visible(False)
    picture.tick_params(labelsize=7, length=2, pad=1)
