"""The site's generator warns of an incomplete docstring, which fails the strict build."""

import runpy
from dataclasses import dataclass
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
entry = runpy.run_path(str(DOCS / "hooks" / "pages.py"))["entry"]

COMPLETE = """Counts things.

Paper: none.

Differences: none known.

Args:
    low, high: the range to count in.
"""


@dataclass
class Base:
    """A base.

    Args:
        seed: of the draws.
    """

    seed: int = 0


def documented(docstring):
    @dataclass
    class Counting(Base):
        __doc__ = docstring
        low: int = 1
        high: int = 9

    return Counting


def test_each_option_has_its_default_and_its_own_or_an_inherited_meaning(caplog):
    text = "\n".join(entry(documented(COMPLETE)))
    assert "| `high` | `9` | the range to count in. |" in text
    assert "| `seed` | `0` | of the draws. |" in text
    assert not caplog.messages


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("Paper: none.", "", "'Paper:'"),
        ("Differences: none known.", "", "'Differences:'"),
        ("low, high:", "low:", "'high'"),
        ("low, high:", "low, high, middle:", "'middle'"),
    ],
)
def test_what_is_missing_or_stale_is_named(right, wrong, named, caplog):
    entry(documented(COMPLETE.replace(right, wrong)))
    [warning] = caplog.messages
    assert named in warning
