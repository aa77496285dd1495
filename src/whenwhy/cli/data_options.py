"""The options that name the data, and opening it."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from whenwhy.cli.options import items
from whenwhy.errors import WhenwhyError

if TYPE_CHECKING:
    from whenwhy.data.dataset import Dataset


def _option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, show_default=False)


@dataclass(frozen=True)
class DataOptions:
    train: Annotated[
        Path,
        Argument(
            metavar="TRAIN",
            help="Training data: a table (CSV, Excel, Parquet), a folder with a file a case, "
            "a .ts, .arff, .tsf, .npy or .npz file, or an archive name.",
        ),
    ]
    test: Annotated[
        Path | None,
        Option(
            help="Test data. Without it, an archive's own test split, the last 30% of a "
            "recording's windows, or else 30% of each class."
        ),
    ] = None
    test_from: Annotated[
        str | None, _option("TIME", "Test on the windows from this date on; train on those before.")
    ] = None
    task: Annotated[
        str | None, Option(help="classification or regression, where the targets leave a doubt.")
    ] = None
    labels: Annotated[Path | None, _option("FILE", "A second file, of ids and labels.")] = None
    test_labels: Annotated[Path | None, _option("FILE", "The same for --test. [--labels]")] = None
    label: Annotated[str | None, _option("COLUMN", "The column of labels or targets.")] = None
    id: Annotated[str | None, _option("COLUMNS", "What tells the cases apart, or none.")] = None
    time: Annotated[str | None, _option("COLUMNS", "What holds the times, or none.")] = None
    channel: Annotated[str | None, _option("COLUMN", "The column of channel names.")] = None
    value: Annotated[str | None, _option("COLUMN", "The column of their values.")] = None
    channels: Annotated[str | None, _option("NAMES", "The channels to keep, with commas.")] = None
    ignore: Annotated[str | None, _option("COLUMNS", "Columns to leave out, with commas.")] = None
    static: Annotated[
        str | None, _option("COLUMNS", "Features with one value a case, such as age, with commas.")
    ] = None
    rows: Annotated[
        str | None, _option("KIND", "What the rows are: cases, channels, steps or values.")
    ] = None
    sheet: Annotated[str | None, _option("NAME", "Which sheet of a workbook.")] = None
    decimal: Annotated[str | None, _option("MARK", "The decimal mark: '.' or ','.")] = None
    dates: Annotated[
        str | None, _option("HOW", "day-first, month-first, spreadsheet, unix, or as %d.%m.%Y.")
    ] = None
    duplicates: Annotated[
        str | None, _option("HOW", "Of rows with one time, keep the mean, first or last.")
    ] = None
    every: Annotated[
        str | None, _option("SPACING", "Put irregular times on an even grid, such as 1h.")
    ] = None
    missing: Annotated[float | None, _option("NUMBER", "What stands for a missing value.")] = None
    padding: Annotated[float | None, _option("NUMBER", "What pads the shorter series.")] = None
    fill: Annotated[
        str | None, _option("HOW", "Fill missing values: linear, previous, mean or a number.")
    ] = None
    window: Annotated[int | None, _option("STEPS", "Cut recordings into cases this long.")] = None
    stride: Annotated[
        int | None, _option("STEPS", "From one window to the next. [--window; 1 to forecast]")
    ] = None
    forecast: Annotated[str | None, _option("CHANNEL", "What to predict after a window.")] = None
    horizon: Annotated[int | None, _option("STEPS", "How many steps to predict. [1]")] = None
    known: Annotated[
        str | None,
        _option("NAMES", "Inputs known in advance: channels, or hour, weekday, day and month."),
    ] = None
    upcoming: Annotated[
        bool, Option("--upcoming", help="Explain the forecast from the file's last value.")
    ] = False
    rename: Annotated[
        str | None, _option("OLD=NEW", "Names for classes and channels, with commas: 1=normal.")
    ] = None
    units: Annotated[
        str | None, _option("UNITS", "One for all channels, such as mV; or CHANNEL=UNIT,...")
    ] = None
    step: Annotated[str | None, _option("TIME", "How long a step lasts, such as 8ms.")] = None
    # Commands apply it after holding out, since corrected labels would change which cases are held.
    feedback: Annotated[
        Path | None, _option("FILE", "What people said in `whenwhy serve`: labels and marks.")
    ] = None

    @property
    def files(self) -> list[Path | None]:
        return [self.train, self.test, self.labels, self.test_labels, self.feedback]

    def load_options(self, *, testing: bool = False) -> dict[str, Any]:
        """The arguments of `load` and `open_chunked`, but for `split`."""
        options = {k: v for k, v in vars(self).items() if k not in _NOT_OF_LOAD and v is not None}
        if testing and self.upcoming:
            options["upcoming"] = True
        for name in ("id", "time", "channels", "ignore", "static", "known", "units"):
            if "," in options.get(name, ""):
                options[name] = items([options[name]])
        if self.rename is not None:
            options["rename"] = _pairs("--rename", self.rename)
        if self.units is not None and "=" in self.units:
            options["units"] = _pairs("--units", self.units)
        if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", self.fill or ""):
            options["fill"] = float(options["fill"])
        if testing and self.test_labels:
            options["labels"] = self.test_labels
        return options

    def open(self) -> "tuple[Dataset, Dataset | None]":
        """As `read`, and tells the user what was done to the data on the way."""
        from whenwhy.data.filling import filling_in_words

        training, testing = self.read()
        for data in filter(None, (training, testing)):
            for note in filter(None, (*data.notes, filling_in_words(data))):
                print(f"Note on {data.name}: {note}", file=sys.stderr)
        return training, testing

    def read(self) -> "tuple[Dataset, Dataset | None]":
        """The training cases, and the test cases if the files set any apart."""
        from whenwhy.data.channels import lined_up
        from whenwhy.data.filling import check_fill, fill_missing
        from whenwhy.data.loading import has_both_splits
        from whenwhy.data.splitting import hold_out

        fill = self.load_options().get("fill")
        with in_flags():
            if fill is not None:
                check_fill(fill)
            training = self._read(self.train, "train", self.load_options())
            is_both = self.upcoming or has_both_splits(self.train)
            test, testing = self.test or (self.train if is_both else None), None
            if self.test_from is not None:
                if test is not None:
                    raise WhenwhyError("--test-from does not go with --test or --upcoming.")
                training, testing = hold_out(training, at=self.test_from)
            elif test is not None:
                options = {"task": training.task} | self.load_options(testing=True)
                testing = lined_up(self._read(test, "test", options), training)
        if fill is None:
            return training, testing
        return fill_missing(training, fill), testing and fill_missing(testing, fill, training)

    def _read(self, path: Path, split: str, options: dict[str, Any]) -> "Dataset":
        from whenwhy.data.loading import has_both_splits, read
        from whenwhy.data.options import ReadOptions

        unfilled = options | {"fill": None, "split": split if has_both_splits(path) else None}
        data = read(path, ReadOptions.of(**unfilled))
        return data.but(notes=[as_flags(note) for note in data.notes])


def _pairs(flag: str, text: str) -> dict[str, str]:
    pairs = [[side.strip() for side in item.split("=")] for item in items([text])]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise WhenwhyError(f"{flag} takes pairs with commas, as in a=b,c=d, not {text!r}.")
    return dict(pairs)


_NOT_OF_LOAD = ("train", "test", "test_from", "test_labels", "feedback", "upcoming")
_NAMES = "|".join(field.name for field in fields(DataOptions))
_KEYWORD = re.compile(rf"""(?<![\w'-])({_NAMES})=(?:"([^"]*)"|(\d+))?""")


def as_flags(message: str) -> str:
    """A message of `load` in the command line's terms: `rows="cases"` becomes `--rows cases`."""

    def flag(match: re.Match[str]) -> str:
        value = match[2] or match[3] or ""
        shown = value if re.fullmatch(r"[-a-z0-9]*", value) else repr(value)
        return f"--{match[1]} {shown}".strip()

    return _KEYWORD.sub(flag, message)


@contextmanager
def in_flags() -> Iterator[None]:
    try:
        yield
    except WhenwhyError as error:
        raise WhenwhyError(as_flags(str(error))) from error.__cause__
