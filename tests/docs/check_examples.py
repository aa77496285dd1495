"""Runs each page's Python blocks and `whenwhy` commands in order, in an empty folder.

`scripts/docs` calls this; the name keeps it out of `scripts/test`. A block is left out only if
`<!-- not run: REASON -->` stands on the line above it.
"""

import re
import shlex
import sys
import urllib.request
from pathlib import Path

import pytest
from docs.stand_ins import WRITERS

from whenwhy.cli import main

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(
    r"^(?:<!-- not run: (?P<reason>[^\n]+) -->\n)?```(?P<language>\w*)\n(?P<code>.*?)^```",
    re.MULTILINE | re.DOTALL,
)


def commands(block):
    lines = block["code"].replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True) for line in lines if line.startswith("whenwhy ")]


def pages():
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        name = str(path.relative_to(ROOT))
        blocks = list(BLOCK.finditer(path.read_text(encoding="utf-8")))
        examples = [block for block in blocks if block["language"] == "python" or commands(block)]
        if runnable := [block for block in examples if not block["reason"]]:
            yield pytest.param(name, runnable, id=name)
        for reason in filter(None, (block["reason"] for block in examples)):
            yield pytest.param(name, [], id=name, marks=pytest.mark.skip(f"{name}: {reason}"))


def run_python(page, block, names):
    above = "\n" * block.string.count("\n", 0, block.start("code"))  # tracebacks give the true line
    exec(compile(above + block["code"], ROOT / page, "exec"), names)


def run_command(arguments, monkeypatch):
    monkeypatch.setattr(sys, "argv", arguments)
    with pytest.raises(SystemExit) as ending:
        main()
    assert not ending.value.code, shlex.join(arguments)


@pytest.mark.parametrize(("page", "blocks"), list(pages()))
def test_the_examples_run(page, blocks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))  # no data set that was downloaded earlier
    monkeypatch.setattr(
        urllib.request.OpenerDirector, "open", lambda *_, **__: pytest.fail("It needs the network.")
    )
    for name, write in WRITERS.items():
        if any(name in block["code"] for block in blocks):
            write(name)
    names = {"__name__": "__main__"}
    for block in blocks:
        if block["language"] == "python":
            run_python(page, block, names)
        for arguments in commands(block):
            run_command(arguments, monkeypatch)
