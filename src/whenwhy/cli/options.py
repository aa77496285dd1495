"""What several commands have in common."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from whenwhy.errors import WhenwhyError


def output_option(help: str) -> Any:
    return Option("--output", "-o", metavar="FILE", help=help)


Seed = Annotated[int, Option(min=0, metavar="N", help="Seed of everything random.")]
Page = Annotated[Path, output_option("The HTML file to write.")]
Against = Annotated[str | None, Option(metavar="CLASS", help="Why this, and not CLASS?")]
Target = Annotated[
    int | None, Option(metavar="N", help="Which of a regressor's outputs to explain, from 0.")
]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Lets a command take a dataclass of options, whose fields Typer then sees one by one."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: spec.annotation for name, spec in own.items() if is_dataclass(spec.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def run(**values: Any) -> None:
        built = {
            name: group(**{field: values.pop(field) for field in members[name]})
            for name, group in groups.items()
        }
        command(**built, **values)

    flat = [
        member.replace(kind=member.KEYWORD_ONLY)
        for name, spec in own.items()
        for member in (members[name].values() if name in groups else [spec])
    ]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {member.name: member.annotation for member in flat}
    return run


def items(values: list[str]) -> list[str]:
    """The entries of an option that may be repeated, hold commas, or both."""
    return [item.strip() for value in values for item in value.split(",") if item.strip()]


def check_output(output: Path, *inputs: Path | str | None) -> None:
    from whenwhy.storage import check_writable

    check_writable(output)
    given = (Path(name) for name in inputs if name)
    if output.exists() and any(path.exists() and path.samefile(output) for path in given):
        raise WhenwhyError(f"{output} is one of the inputs. Choose another name with -o.")
