"""The table of commands. Each keeps its heavy imports inside, so that `--help` is instant."""

from dataclasses import fields
from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperCommand

from whenwhy import __version__
from whenwhy.cli import audit, compare, demo, explain, inspect, methods, serve, train
from whenwhy.cli.batch_options import BatchOptions
from whenwhy.cli.data_options import DataOptions
from whenwhy.cli.model_options import ModelOptions
from whenwhy.cli.options import with_groups

_GROUPS = {"The model": ModelOptions, "The data": DataOptions, "Tables": BatchOptions}


class _Command(TyperCommand):
    """Its help gives its own options first, and then each shared group under a heading."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        homes = {spec.name: name for name, group in _GROUPS.items() for spec in fields(group)}
        for heading in ("Options", *_GROUPS):
            own = (p for p in self.get_params(ctx) if homes.get(str(p.name), "Options") == heading)
            if rows := [row for option in own if (row := option.get_help_record(ctx))]:
                with formatter.section(heading):
                    formatter.write_dl(rows)


app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"whenwhy {__version__}")
        raise typer.Exit


@app.callback()
def whenwhy(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Explain a time-series model, and check each explanation against it."""


for command in (
    demo.demo,
    explain.explain,
    audit.audit,
    train.train,
    compare.compare,
    serve.serve,
    inspect.inspect,
    methods.methods,
):
    app.command(cls=_Command, short_help=command.__doc__)(with_groups(command))
