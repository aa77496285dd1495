"""`whenwhy explain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from whenwhy.cli.batch_options import BatchOptions
from whenwhy.cli.data_options import DataOptions
from whenwhy.cli.model_options import ModelOptions
from whenwhy.cli.options import Against, Seed, Target, check_output, items
from whenwhy.errors import WhenwhyError

if TYPE_CHECKING:
    from whenwhy.cli.subject import Subject


def explain(
    data: DataOptions,
    source: ModelOptions,
    batch: BatchOptions,
    method: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A name from `whenwhy methods`; may be repeated. [auto]"),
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
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="The HTML file to write. [report.html]"),
    ] = None,
) -> None:
    """Write a checked report on a model's decisions, or its explanations as tables."""
    from whenwhy.api.registry import explainer_class

    methods, shown = method or ["auto"], items(cases) if cases else show
    for name in methods:
        explainer_class(name)
    batch.check(methods, has_cases=bool(cases))
    if output and (batch.folder or batch.export):
        raise WhenwhyError("--folder and --export write no report. Leave out -o, or run twice.")
    output = output or Path("report.html")
    options: dict[str, Any] = {"against": against, "target": target, "seed": seed}
    if batch.folder:
        batch.fill_folder(data, source, methods[0], **options)
        return

    from whenwhy.cli.subject import prepare
    from whenwhy.explanations.export import format_of
    from whenwhy.reporting.selection import check_cases

    check_output(batch.export or output, *data.files, source.model)
    if batch.export:
        format_of(batch.export)
    subject = prepare(data, source, seed, against, lambda test: check_cases(test, shown))
    if batch.export:
        _export(subject, batch.export, methods[0], shown, n_jobs=batch.n_jobs, **options)
    else:
        write_report(subject, output, methods=methods, cases=shown, **options)


def _export(
    subject: "Subject", path: Path, method: str, ids: list[str] | int, **options: Any
) -> None:
    from whenwhy.api.explain import explain
    from whenwhy.data.dataset import counted
    from whenwhy.data.ids import by_id

    test = subject.test[by_id(subject.test, ids)] if isinstance(ids, list) else subject.test
    explain(subject.model, test, method, background=subject.train, **options).export(path)
    print(f"Wrote the explanations of {counted(len(test), 'case')} to {path}")


def write_report(subject: "Subject", output: Path, **options: Any) -> None:
    from whenwhy.reporting.report import report

    page = report(
        subject.model, subject.test, background=subject.train, note=subject.note, **options
    )
    page.save(output)
    print(f"{page.describe()}\nWrote {output}")
