"""Damage to a file: to its bytes, to a member of its archive, or to the tree in its header."""

import io
import json
import re
import zipfile
from random import Random

_MARKS = [*",;:|\t \n\r\"'\\{}()[]%#@?-+.e0\0\f\x85\xa0−²٣", "\r\n", '""', ",,", "\n\n"]
_NUMBERS = [
    "0",
    "-1",
    "1e400",
    "1e308",
    "-1e308",
    "1e-320",
    "inf",
    "nan",
    "1,234",
    "1.234",
    "9" * 5000,
]
_NUMBERS += [str(2**power) for power in (31, 40, 63, 64)]
_TIMES = [
    "NaT",
    "0001-01-01",
    "9999-12-31 23:59",
    "2024-02-30",
    "13/13/13",
    "2024-01-01T00:00+25:00",
]
_TIMES += ["1 Jan 2024", "2024Q5", "25:61", "12:00 pm", "20240101", "45000"]
_WORDS = ["id", "time", "date", "year", "month", "label", "kind", "value", "unit", "t0", "Total"]
_WORDS += ["true", "@data", "@end", "@attribute a ", "@dimensions ", "date", "relational", "{0 1}"]
_TOKENS = [token.encode() for token in (*_MARKS, *_NUMBERS, *_TIMES, *_WORDS, "")]
_VALUES = [None, True, -1, 0, 2**31, 10**18, 1e308, "", "U999999999", "O", [], {}, [[]], [10**9]]


def mutated(content: bytes, rng: Random) -> bytes:
    if rng.random() < 0.8:  # otherwise a checksum or a length would stop nearly every input
        if content.startswith(b"PK"):
            return _in_a_member(content, rng)
        if content[8:10] == b'{"':
            return _in_the_tree(content, rng)
    for _ in range(rng.choice([1, 1, 2, 4])):
        content = _in_the_bytes(content, rng)
    return content


def _in_the_bytes(content: bytes, rng: Random) -> bytes:
    at, token = rng.randrange(len(content) + 1), rng.choice(_TOKENS)
    words, lines = re.findall(rb"[\w.+-]+", content) or [b"?"], content.splitlines(True) or [b""]
    line = rng.randrange(len(lines))
    match rng.randrange(9):
        case 0:
            return content[:at]
        case 1:
            return content[:at] + rng.randbytes(1) + content[at + 1 :]
        case 2:
            return content[:at] + token + content[at + rng.choice([0, 1, 20]) :]
        case 3:  # finds what takes quadratic time
            piece = rng.choice([token[:20], content[at : at + 4]])
            return content[:at] + piece * rng.choice([3, 30, 10_000]) + content[at:]
        case 4 | 5:
            return content.replace(rng.choice(words), token, rng.choice([1, 50]))
        case 6:
            return content.replace(rng.choice(_MARKS).encode(), token[:20])
        case 7:
            return b"".join(lines[:line] + lines[line + rng.choice([1, 3, 1000]) :])
    return b"".join([*lines[:line], rng.choice(lines), *lines[line:]])


def _in_a_member(content: bytes, rng: Random) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(file, "w") as new:
        sheets = [name for name in old.namelist() if "sheets/" in name]
        chosen = rng.choice(old.namelist() + 10 * sheets)
        for name in old.namelist():
            new.writestr(name, mutated(old.read(name), rng) if name == chosen else old.read(name))
    return file.getvalue()


def _in_the_tree(content: bytes, rng: Random) -> bytes:
    """One node of a saved file becomes an odd value, or another node."""
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:end])
    tree = json.loads(header["__metadata__"]["whenwhy"])
    places = list(_places(tree))
    (node, key), (other, other_key) = rng.choices(places, k=2)
    node[key] = json.loads(json.dumps(rng.choice([rng.choice(_VALUES), other[other_key]])))
    header["__metadata__"]["whenwhy"] = json.dumps(tree)
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + content[end:]


def _places(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from _places(node[key])
