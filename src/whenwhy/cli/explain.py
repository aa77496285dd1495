"""`whenwhy explain`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from whenwhy.cli.batch_options import BatchOptions
from whenwhy.cli.data_options import DataOptions
from whenwhy.cli.model_options import ModelOptions
from whenwhy.cli.options import Against, Seed, Target, check_output, items, output_option
from whenwhy.errors import WhenwhyError

if TYPE_CHECKING:
    from whenwhy.cli.subject import Subject


def explain(
    data: DataOptions,
    source: ModelOptions,
    batch: BatchOptions,
    method: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="Names from `whenwhy methods`, with commas. [auto]"),
    ] = None,
    against: Against = None,
    cases: Annotated[
        list[str] | None, Option(metavar="IDS", help="Ids of the cases to show, with commas.")
    ] = None,
    show: Annotated[
        int, Option(min=1, metavar="N", help="Without --cases, how many cases to show.")
    ] = 12,
    target: Target = None,
    seed: Seed = 0,
    output: Annotated[Path | None, output_option("The HTML file to write. [report.html]")] = None,
) -> None:
    """Write a checked report on a model's decisions, or its explanations as tables."""
    from whenwhy.api.registry import explainer_class

    methods, ids = items(method or []) or ["auto"], items(cases or [])
    for name in methods:
        explainer_class(name)
    batch.check(methods, has_cases=bool(ids))
    if output and (batch.folder or batch.export):
        raise WhenwhyError("--folder and --export write no report. Leave out -o, or run twice.")
    output = output or Path("report.html")
    options: dict[str, Any] = {"against": against, "target": target, "seed": seed}
    if batch.folder:
        batch.fill_folder(data, source, methods[0], **options)
        return

    from whenwhy.cli.subject import prepare

    check_output(batch.export or output, *data.files, source.model)
    prepared = partial(prepare, data, source, seed, against)
    if batch.export:
        _export(prepared, batch.export, methods[0], ids, n_jobs=batch.n_jobs, **options)
        return

    from whenwhy.reporting.selection import check_cases

    subject = prepared(lambda test: check_cases(test, ids or show))
    write_report(subject, output, methods=methods, cases=ids or show, **options)


def _export(
    prepared: "Callable[..., Subject]", path: Path, method: str, ids: list[str], **options: Any
) -> None:
    from whenwhy.api.explain import explain
    from whenwhy.data.dataset import counted
    from whenwhy.data.ids import by_id
    from whenwhy.explanations.export import format_of

    format_of(path)
    subject = prepared(lambda test: by_id(test, ids))
    test = subject.test[by_id(subject.test, ids)] if ids else subject.test
    explain(subject.model, test, method, background=subject.train, **options).export(path)
    print(f"Wrote the explanations of {counted(len(test), 'case')} to {path}")


def write_report(subject: "Subject", output: Path, **options: Any) -> None:
    from whenwhy.reporting.report import report

    page = report(
        subject.model, subject.test, background=subject.train, note=subject.note, **options
    )
    page.save(output)
    print(f"{page.describe()}\nWrote {output}")
