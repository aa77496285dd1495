"""`whenwhy demo`."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from whenwhy.cli.explain import write_report
from whenwhy.cli.options import Page, check_output

if TYPE_CHECKING:
    from whenwhy.data.dataset import Dataset


def demo(output: Page = Path("whenwhy-demo.html")) -> None:
    """Train a network on real data and write its report, offline."""
    from whenwhy.blackbox.wrapping import wrap
    from whenwhy.cli.subject import Subject
    from whenwhy.models import FCN

    check_output(output)
    train, test = (_power_demand(split) for split in ("TRAIN", "TEST"))
    print("Training a network to tell the season from one day's power demand ...", file=sys.stderr)
    note = (
        f"An FCN was trained on {len(train)} days to tell October to March (winter) from April "
        "to September (summer). Each day is standardised. "
        "The data is ItalyPowerDemand, by E. Keogh and L. Wei, from the UCR archive."
    )
    subject = Subject(wrap(FCN().fit(train)), train, test, note)
    write_report(subject, output, title="Winter or summer? One day of Italy's power demand")


def _power_demand(split: str) -> "Dataset":
    from whenwhy.data.loading import load

    aeon = find_spec("aeon")  # only its files are needed, and importing it is slow
    assert aeon is not None and aeon.origin is not None
    folder = Path(aeon.origin).parent / "datasets" / "data" / "ItalyPowerDemand"
    names = {1: "winter", 2: "summer", "signal": "demand"}
    return load(folder / f"ItalyPowerDemand_{split}.ts", rename=names, step="1h").but(name="")
