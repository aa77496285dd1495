"""The options of `whenwhy explain` that write explanations as data, in place of a report."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from whenwhy.cli.data_options import DataOptions, as_flags, in_flags
from whenwhy.cli.model_options import ModelOptions
from whenwhy.errors import WhenwhyError

if TYPE_CHECKING:
    from whenwhy.data.chunks import Chunked
    from whenwhy.data.dataset import Dataset

# A background beyond this many values is sampled, in runs of cases from all over the file.
_MOST_BACKGROUND_CELLS = 2**22
_RUNS = 64


@dataclass(frozen=True)
class BatchOptions:
    export: Annotated[
        Path | None,
        Option(metavar="FILE", help="In place of a report, a .csv, .parquet or .json table."),
    ] = None
    folder: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="In place of a report, every case's explanation, chunk by chunk. "
            "Run it again to go on after a stop.",
        ),
    ] = None
    format: Annotated[
        str | None,
        Option(metavar="KIND", help="The files in --folder: parquet, csv, json or ww. [parquet]"),
    ] = None
    chunk: Annotated[
        int | None, Option(min=1, metavar="N", help="How many cases go in each file.")
    ] = None
    n_jobs: Annotated[
        int,
        Option(metavar="N", help="Local processes for --folder or --export; -1 for one a core."),
    ] = 1
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler that runs --folder's job.")
    ] = None

    def check(self, methods: list[str], has_cases: bool) -> None:
        for name in ("format", "chunk", "scheduler"):
            if getattr(self, name) is not None and self.folder is None:
                raise WhenwhyError(f"--{name} goes with --folder DIR. Add that, or leave it out.")
        if self.folder and (self.export or has_cases):
            raise WhenwhyError("--folder takes every case. Leave out --export and --cases.")
        if (self.folder or self.export) and len(methods) > 1:
            raise WhenwhyError("--folder and --export take one --method. Run each on its own.")
        if self.n_jobs != 1 and not (self.folder or self.export):
            raise WhenwhyError("--n-jobs goes with --folder or --export. Add one, or leave it out.")

    def fill_folder(
        self, data: DataOptions, source: ModelOptions, method: str, **options: Any
    ) -> None:
        from whenwhy import models
        from whenwhy.api.jobs import explain_all
        from whenwhy.blackbox.wrapping import wrap

        assert self.folder is not None
        name = source.model
        if name is None or (models.name_of(name) and not Path(name).is_file()):
            raise WhenwhyError(
                "--folder needs --model, already trained. `whenwhy train` makes one."
            )
        model = wrap(source.open(), **source.wrapping)
        background, cases = _opened(data)
        options |= {"format": self.format or "parquet", "chunk": self.chunk}
        options |= {"n_jobs": self.n_jobs, "scheduler": self.scheduler}
        job = explain_all(model, cases, self.folder, method, background=background, **options)
        print(job.describe())


def _opened(data: DataOptions) -> "tuple[Dataset, Chunked]":
    """The background, and the test cases or else all. Files that can stay on disk do."""
    from whenwhy.data.channels import lined_up
    from whenwhy.data.chunks import Chunked, open_chunked

    files = filter(None, (data.train, data.test))
    if data.window or not any(
        path.suffix.casefold() in (".npy", ".parquet", ".pq") for path in files
    ):
        train, test = data.open()
        return _sampled(open_chunked(train)), open_chunked(test or train)
    with in_flags():
        training = _chunked(data, data.train, testing=False)
        background = _sampled(training)
        if data.test is None:
            return background, training
        testing = _chunked(data, data.test, testing=True)
    return background, Chunked(
        len(testing), lambda *cases: lined_up(testing.read(*cases), background)
    )


def _chunked(data: DataOptions, path: Path, *, testing: bool) -> "Chunked":
    from whenwhy.data.chunks import open_chunked
    from whenwhy.data.loading import has_both_splits

    split = ("test" if testing else "train") if has_both_splits(path) else None
    cases = open_chunked(path, split=split, **data.load_options(testing=testing))
    for note in cases[:_RUNS].notes:
        print(f"Note on the first cases of {path.name}: {as_flags(note)}", file=sys.stderr)
    return cases


def _sampled(cases: "Chunked") -> "Dataset":
    import numpy as np

    from whenwhy.data.joining import joined_data

    most = max(_RUNS, _MOST_BACKGROUND_CELLS // cases[:1].X[0].size)
    if len(cases) <= most:
        return cases[:]
    size = most // _RUNS
    starts = np.linspace(0, len(cases) - size, _RUNS).astype(int).tolist()
    print(f"The background is {size * _RUNS:,} of the {len(cases):,} cases.", file=sys.stderr)
    return joined_data([cases[start : start + size] for start in starts])
