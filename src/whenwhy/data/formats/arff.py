"""Weka's ARFF: an attribute a step, or one relational attribute with a line a channel."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.filling import without_padding
from whenwhy.data.formats.text import (
    BLANK,
    CUT_OFF,
    NO_DATA,
    CaseReader,
    known_label,
    opened,
    parse_number,
)
from whenwhy.data.limits import check_size
from whenwhy.errors import WhenwhyError, listed

# Quoted text, a comment, a brace or a word. Commas and spaces alike lie between them.
_TOKEN = re.compile(r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|%.*|[{}]|[^\s,{}]+""")
# A run of steps such as att1 and att2, of which there may be very many; or any one line.
_DECLARED = re.compile(
    r"((?:@(?:attribute|ATTRIBUTE) \w++(?<=\d) (?:numeric|real|NUMERIC|REAL)\n)++)|.*\n?", re.ASCII
)
_LINE = re.compile(r".+\n?|\n")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {"real": "numeric", "integer": "numeric", "{": "nominal"}
_KINDS |= {kind: kind for kind in ("numeric", "string", "date", "relational")}
_TARGETS = ("target", "class", "label", "y", "classval")


@dataclass
class Attribute:
    """A nominal one has `classes`, and a relational one has `steps` attributes inside it."""

    kind: str
    classes: list[str] = field(default_factory=list)
    steps: int = 0


class Arff:
    """A file whose header has been read.

    Attributes:
        names: of all its attributes.
        attributes: by position. Numeric ones with numbered names may be left out.
    """

    def __init__(self, path: Path) -> None:
        with opened(path) as file:
            text = file.read()
        self.names: list[str] = []
        self.attributes: dict[int, Attribute] = {}
        self.notes: list[str] = []
        number, relation = 0, None
        for part in _DECLARED.finditer(text):
            run = part[1]
            number += (count := run.count("\n") if run else 1)
            tag, *words = ["@attribute"] if run else _tokens(part[0]) or [""]
            match tag.casefold():
                case "@data":
                    self._lines = enumerate(_LINE.findall(text, part.end()), number + 1)
                    return
                case "@end":
                    relation = None
                case "@attribute" if relation:
                    relation.steps += count
                case "@attribute" if run:
                    self.names += run.split(" ")[1::2]
                case "@attribute":
                    self.attributes[len(self.names)] = attribute = _attribute(words, number)
                    self.names.append(unquoted(words[0]))
                    relation = attribute if attribute.kind == "relational" else None
        raise WhenwhyError(NO_DATA)

    @property
    def is_table(self) -> bool:
        """With dates a row may be a moment, as it is in the files that Weka forecasts from."""
        kinds = {attribute.kind for attribute in self.attributes.values()}
        return "date" in kinds and "relational" not in kinds

    def attribute(self, position: int) -> Attribute:
        return self.attributes.get(position) or Attribute("numeric")

    def lines(self) -> list[tuple[int, str]]:
        """Those that follow the header, but for comments and empty ones."""
        lines = [(n, line) for n, line in self._lines if _holds_values(line)]
        # A sparse line may be far shorter than what it stands for.
        check_size(8 * len(lines) * len(self.names), "its values take")
        return lines

    def values(self, line: str, number: int) -> list[str]:
        """One for each attribute, still in its quotation marks."""
        values, width = _tokens(line), len(self.names)
        if len(values) > 3 and values[-3::2] == ["{", "}"]:
            self.notes[:] = ["Left out the weights of the rows."]
            del values[-3:]
        if values[:1] == ["{"]:
            return _from_sparse(values, self._unwritten, number)
        if len(values) == width:
            return values
        if line.count(",") + 1 == width:  # aeon, unlike Weka, allows spaces and empty values
            return [value.strip() for value in line.split(",")]
        raise WhenwhyError(f"line {number} has {len(values)} values, not {width}. {CUT_OFF}")

    @cached_property
    def _unwritten(self) -> list[str]:
        """What a sparse line means by leaving a value out: 0, which is also the first class."""
        zeros = ["0"] * len(self.names)
        for position, own in self.attributes.items():
            if own.classes:
                zeros[position] = "'" + own.classes[0].replace("\\", "\\\\") + "'"
            elif own.kind != "numeric":
                zeros[position] = "?"
        return zeros


def read_arff(file: Arff) -> Dataset:
    label, id, steps = _roles(file)
    series = file.attribute(steps[0])
    is_usual = label == len(steps) and id is None and not series.steps  # the steps, then the label
    reader, ids, labels = CaseReader(), [], []
    for number, line in file.lines():
        if is_usual and _is_plain(line) and line.count(",") == label:
            text, written = line.rsplit(",", 1)  # which spares splitting at every value
            channels = [text]
        else:
            values = file.values(line, number)
            channels, written = _channels(values, steps, series), values[label or 0]
            if id is not None:
                ids.append(unquoted(values[id]))
        reader.add(channels, number)
        if label is not None:
            labels.append(_label(written.strip(), file.attribute(label), number, line[-1] == "\n"))
    X = reader.cases(equal=True, length=series.steps or len(steps))
    y = None if set(labels) <= {None} else labels  # Weka's test files have ? for every class
    return without_padding(Dataset(X, y, ids=ids or None, notes=file.notes))


def unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _holds_values(line: str) -> bool:
    return line.lstrip()[:1] not in "%" and bool(line.lstrip(BLANK))


def _is_plain(line: str) -> bool:
    return not ("'" in line or '"' in line or "%" in line or "{" in line)


def _tokens(line: str) -> list[str]:
    if _is_plain(line):
        return line.replace(",", " ").split()
    return [token for token in _TOKEN.findall(line) if token[0] != "%"]


def _attribute(words: list[str], number: int) -> Attribute:
    kind = _KINDS.get(words[1].casefold()) if len(words) > 1 else None
    if kind is None or (kind == "nominal" and "}" not in words[3:]):
        raise WhenwhyError(
            f"line {number} needs a name and a type: numeric, string, date, relational, or the "
            "classes in braces. Correct it."
        )
    classes = words[2 : words.index("}", 3)] if kind == "nominal" else []
    return Attribute(kind, list(map(unquoted, classes)))


def _from_sparse(tokens: list[str], unwritten: list[str], number: int) -> list[str]:
    values, pairs = list(unwritten), tokens[1:-1]
    places = [int(place) if re.fullmatch(r"\d{1,9}", place) else -1 for place in pairs[::2]]
    if tokens[-1] != "}" or len(pairs) % 2 or not all(0 <= at < len(values) for at in places):
        raise WhenwhyError(f"line {number} is not {{position value, ...}}. {CUT_OFF}")
    for place, value in zip(places, pairs[1::2], strict=True):
        values[place] = value
    return values


def _roles(file: Arff) -> tuple[int | None, int | None, list[int]]:
    """The positions of the label, the id and the steps."""
    relations = [at for at, own in file.attributes.items() if own.steps]
    ids, labels = [], []
    for at in range(len(file.names)) if relations else file.attributes:
        own = file.attribute(at)
        is_target = file.names[at].casefold() in _TARGETS
        if file.names[at] == "id" or (own.kind in ("string", "date") and not is_target):
            ids.append(at)
        elif not own.steps and (is_target or relations or own.kind != "numeric"):
            labels.append(at)
    steps = np.delete(np.arange(len(file.names)), ids + labels).tolist()
    if len(labels) > 1 or len(ids) > 1 or not steps or (relations and len(steps) > 1):
        others = (file.names[at] for at in ids + labels + (steps if relations else []))
        raise WhenwhyError(
            "it should have numeric steps or one relational attribute, and at most one label and "
            f"one id, but has {listed(others) or 'no attribute'}."
        )
    return next(iter(labels), None), next(iter(ids), None), steps


def _channels(values: list[str], steps: list[int], first: Attribute) -> list[str]:
    if first.steps:
        return unquoted(values[steps[0]]).splitlines()
    return [",".join([values[step] for step in steps]).replace("'", "").replace('"', "")]


def _label(token: str, attribute: Attribute, number: int, ended: bool) -> str | float | None:
    if token == "?":
        return None
    if attribute.classes:
        return known_label(unquoted(token), attribute.classes, number, ended=ended)
    return parse_number(unquoted(token), number) if attribute.kind == "numeric" else unquoted(token)
