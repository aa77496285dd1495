"""Weka's ARFF: an attribute a step, or one relational attribute with a line a channel."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from whenwhy.data.dataset import Dataset
from whenwhy.data.filling import without_padding
from whenwhy.data.formats.text import (
    CUT_OFF,
    NO_DATA,
    CaseReader,
    known_label,
    numbered_lines,
    parse_number,
)
from whenwhy.data.limits import check_size
from whenwhy.errors import WhenwhyError, listed

# Quoted text, a comment, a brace or a word. Commas and spaces alike lie between them.
_TOKEN = re.compile(r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|%.*|[{}]|[^\s,{}]+""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {"real": "numeric", "integer": "numeric", "{": "nominal"}
_KINDS |= {kind: kind for kind in ("numeric", "string", "date", "relational")}
_TARGETS = ("target", "class", "label", "y", "classval")


@dataclass
class Attribute:
    """A nominal one has `classes`, and a relational one has `steps` attributes inside it."""

    name: str
    kind: str
    classes: list[str] = field(default_factory=list)
    steps: int = 0


class Arff:
    """A file whose header has been read."""

    def __init__(self, path: Path) -> None:
        self._lines = (p for p in numbered_lines(path) if p[1].lstrip()[:1] not in "%")
        self.attributes: list[Attribute] = []
        self.notes: list[str] = []
        self.is_ended = True
        is_inside = False
        for number, line in self._lines:
            tag, *words = _tokens(line) or [""]
            match tag.casefold():
                case "@data":
                    return
                case "@end":
                    is_inside = False
                case "@attribute" if is_inside:
                    self.attributes[-1].steps += 1
                case "@attribute":
                    self.attributes.append(_attribute(words, number))
                    is_inside = self.attributes[-1].kind == "relational"
        raise WhenwhyError(NO_DATA)

    @property
    def is_table(self) -> bool:
        """With dates a row may be a moment, as it is in the files that Weka forecasts from."""
        kinds = {attribute.kind for attribute in self.attributes}
        return "date" in kinds and "relational" not in kinds

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each line's number, and its value for each attribute, still in quotation marks."""
        lines, width = list(self._lines), len(self.attributes)
        check_size(8 * len(lines) * width, "its values take")  # a sparse line may be far shorter
        unwritten = [_unwritten(attribute) for attribute in self.attributes]
        for number, line in lines:
            values, self.is_ended = _tokens(line), line[-1] == "\n"
            if len(values) > 3 and values[-3::2] == ["{", "}"]:
                self.notes[:] = ["Left out the weights of the rows."]
                del values[-3:]
            if values[:1] == ["{"]:
                values = _from_sparse(values, unwritten, number)
            elif len(values) != width == line.count(",") + 1:  # as aeon splits, and Weka does not
                values = [value.strip() for value in line.split(",")]
            if len(values) != width:
                raise WhenwhyError(
                    f"line {number} has {len(values)} values, not {width}. {CUT_OFF}"
                )
            yield number, values


def read_arff(path: Path) -> Dataset:
    file = Arff(path)
    label, id, steps = _roles(file.attributes)
    series = file.attributes[steps[0]]
    reader, ids, labels = CaseReader(), [], []
    for number, values in file.rows():
        if series.steps:
            reader.add(unquoted(values[steps[0]]).splitlines(), number)
        else:
            text = ",".join([values[step] for step in steps])
            reader.add([text.replace("'", "").replace('"', "")], number)
        if id is not None:
            ids.append(unquoted(values[id]))
        if label is not None:
            labels.append(_label(values[label], file.attributes[label], number, file.is_ended))
    X = reader.cases(equal=True, length=series.steps or len(steps))
    y = None if set(labels) <= {None} else labels  # Weka's test files have ? for every class
    return without_padding(Dataset(X, y, ids=ids or None, notes=file.notes))


def unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _tokens(line: str) -> list[str]:
    if any(mark in line for mark in "'\"%{}"):
        return [token for token in _TOKEN.findall(line) if token[0] != "%"]
    return line.replace(",", " ").split()


def _attribute(words: list[str], number: int) -> Attribute:
    kind = _KINDS.get(words[1].casefold()) if len(words) > 1 else None
    if kind is None or (kind == "nominal" and "}" not in words[3:]):
        raise WhenwhyError(
            f"line {number} needs a name and a type: numeric, string, date, relational, or the "
            "classes in braces. Correct it."
        )
    classes = words[2 : words.index("}", 3)] if kind == "nominal" else []
    return Attribute(unquoted(words[0]), kind, list(map(unquoted, classes)))


def _unwritten(attribute: Attribute) -> str:
    """What a sparse line means by leaving a value out: 0, which is also the first class."""
    if attribute.classes:
        return "'" + re.sub(r"(['\\])", r"\\\1", attribute.classes[0]) + "'"
    return "0" if attribute.kind == "numeric" else "?"


def _from_sparse(tokens: list[str], unwritten: list[str], number: int) -> list[str]:
    values, pairs = list(unwritten), tokens[1:-1]
    places = [int(place) if re.fullmatch(r"\d{1,9}", place) else -1 for place in pairs[::2]]
    if tokens[-1] != "}" or len(pairs) % 2 or not all(0 <= at < len(values) for at in places):
        raise WhenwhyError(f"line {number} is not {{position value, ...}}. {CUT_OFF}")
    for place, value in zip(places, pairs[1::2], strict=True):
        values[place] = value
    return values


def _roles(attributes: list[Attribute]) -> tuple[int | None, int | None, list[int]]:
    """The positions of the label, the id and the steps."""
    is_relational = any(attribute.steps for attribute in attributes)
    labels: list[int] = []
    ids: list[int] = []
    steps: list[int] = []
    for position, attribute in enumerate(attributes):
        is_target = attribute.name.casefold() in _TARGETS
        if attribute.name == "id" or (attribute.kind in ("string", "date") and not is_target):
            ids.append(position)
        elif attribute.steps or (attribute.kind == "numeric" and not (is_target or is_relational)):
            steps.append(position)
        else:
            labels.append(position)
    others = ids + labels + (steps if is_relational else [])
    if len(labels) > 1 or len(ids) > 1 or not steps or (is_relational and len(steps) > 1):
        raise WhenwhyError(
            "it should have numeric steps or one relational attribute, and at most one label and "
            f"one id, but has {listed(attributes[i].name for i in others) or 'no attribute'}."
        )
    return next(iter(labels), None), next(iter(ids), None), steps


def _label(token: str, attribute: Attribute, number: int, ended: bool) -> str | float | None:
    if token == "?":
        return None
    if attribute.classes:
        return known_label(unquoted(token), attribute.classes, number, ended=ended)
    return parse_number(unquoted(token), number) if attribute.kind == "numeric" else unquoted(token)
