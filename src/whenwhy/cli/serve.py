"""`whenwhy serve`."""

import sys
import webbrowser
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option

from whenwhy.cli.data_options import DataOptions
from whenwhy.cli.model_options import ModelOptions
from whenwhy.cli.options import Against, Seed, Target, items
from whenwhy.errors import WhenwhyError


def serve(
    data: DataOptions,
    source: ModelOptions,
    method: Annotated[str, Option(metavar="NAME", help="The method to start with.")] = "auto",
    against: Against = None,
    target: Target = None,
    seed: Seed = 0,
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS", help="Where to listen. Any other than this opens it to a network."
        ),
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 0,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A further name that browsers may use.")
    ] = None,
    browser: Annotated[bool, Option("--open", help="Open the page in a browser.")] = False,
) -> None:
    """Edit cases on the live model, and keep feedback (by default in feedback.sqlite)."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise WhenwhyError("whenwhy serve needs FastAPI and Uvicorn: pip install 'whenwhy[app]'.")
    from whenwhy.api.forecasts import check_gives_maps
    from whenwhy.app import server
    from whenwhy.cli.subject import prepare
    from whenwhy.data.feedback import FeedbackStore
    from whenwhy.storage import check_writable

    # All that can be refused is tried before a network is trained.
    feedback = data.feedback or Path("feedback.sqlite")
    check_gives_maps(method)
    server.listen(host, port).close()
    if feedback.exists():
        FeedbackStore(feedback, create=True)
    check_writable(feedback)
    subject = prepare(replace(data, feedback=None), source, seed, against)
    with (
        server.serve(
            subject.model,
            subject.test,
            background=subject.train,
            feedback=feedback,
            method=method,
            against=against,
            target=target,
            seed=seed,
            note=subject.note,
            host=host,
            port=port,
            allowed_hosts=items(allow_host or []),
        ) as running,
        suppress(KeyboardInterrupt),
    ):
        print(f"Feedback goes to {feedback}. Ctrl-C stops the server.", file=sys.stderr)
        print(f"Open {running.url}", flush=True)
        if browser:
            webbrowser.open(running.url)
        running.wait()
