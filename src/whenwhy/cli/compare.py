"""`whenwhy compare`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from whenwhy.cli.data_options import DataOptions
from whenwhy.cli.model_options import ModelOptions
from whenwhy.cli.options import Against, Page, Seed, Target, check_output, items


def compare(
    data: DataOptions,
    source: ModelOptions,
    method: Annotated[
        list[str] | None,
        Option(
            metavar="NAMES",
            help="Names from `whenwhy methods`. By default, the usual ones that the model allows.",
        ),
    ] = None,
    cases: Annotated[
        int, Option(min=1, metavar="N", help="How many test cases to rank them on.")
    ] = 20,
    readable: Annotated[
        list[str] | None,
        Option(
            metavar="NAMES|usual",
            help="Also ask whether you need the black box: train these models that explain "
            "themselves, and set them beside yours.",
        ),
    ] = None,
    against: Against = None,
    target: Target = None,
    seed: Seed = 0,
    output: Page = Path("comparison.html"),
) -> None:
    """Rank methods by how faithful their maps are to this model."""
    from whenwhy.api.compare import compare, named_methods
    from whenwhy.api.readable import compare_models, readable_models
    from whenwhy.cli.pages import write_page
    from whenwhy.cli.subject import prepare
    from whenwhy.explanations.result import Result

    check_output(output, *data.files, source.model)
    methods = items(method) if method else None
    named_methods(methods or [])
    rivals = readable_models([name for name in items(readable or []) if name != "usual"])
    subject = prepare(data, source, seed, against)
    arguments = subject.model, subject.test
    shared: dict[str, Any] = {"background": subject.train, "seed": seed}
    results: dict[str, Result] = {
        "Which method to believe": compare(
            *arguments, methods, cases=cases, target=target, against=against, **shared
        )
    }
    if readable:
        results["Do you need the black box?"] = compare_models(*arguments, rivals, **shared)
    for result in results.values():
        table = result.to_frame()
        brief = table.drop(columns=[name for name in table if str(name).startswith("class ")])
        print(
            f"{brief.to_string(float_format='{:.3f}'.format, na_rep='')}\n\n{result.describe()}\n"
        )
    write_page(results, output)
