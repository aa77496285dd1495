"""`whenwhy audit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from whenwhy.cli.data_options import DataOptions
from whenwhy.cli.model_options import ModelOptions
from whenwhy.cli.options import Seed, check_output, items, output_option


def audit(
    data: DataOptions,
    source: ModelOptions,
    parts: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="Only these parts, with commas, such as stability,conformal."),
    ] = None,
    cases: Annotated[
        int, Option(min=1, metavar="N", help="How many test series to disturb.")
    ] = 100,
    alpha: Annotated[
        float | None,
        Option(metavar="SHARE", help="The share that may be refused [0.05] or missed [0.1]."),
    ] = None,
    refits: Annotated[
        int, Option(min=0, metavar="N", help="Train this many copies with other seeds.")
    ] = 0,
    target: Annotated[
        int | None, Option(metavar="N", help="Only this output of a regressor.")
    ] = None,
    seed: Seed = 0,
    output: Annotated[
        Path, output_option("The HTML file to write; or a .ww file, for ww.read.")
    ] = Path("audit.html"),
) -> None:
    """Check a model's stability, robustness and confidence."""
    from whenwhy.cli.pages import write_page
    from whenwhy.cli.subject import prepare
    from whenwhy.trust import audit as auditing
    from whenwhy.trust.guarantees import check_alpha

    check_output(output, *data.files, source.model)
    names = auditing.check_parts(items(parts) if parts else None)
    if alpha is not None:
        check_alpha(alpha)
    subject = prepare(data, source, seed)
    found = auditing.audit(
        subject.model,
        subject.test,
        background=subject.train,
        parts=names,
        cases=cases,
        alpha=alpha,
        refits=refits,
        target=target,
        seed=seed,
    )
    print(found.describe().replace("\n", "\n\n"), end="\n\n")
    if output.suffix == ".ww":
        print(f"Wrote {found.save(output)}")
    else:
        write_page({"How far to trust the model": found}, output)
