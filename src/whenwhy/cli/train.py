"""`whenwhy train`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from whenwhy.cli.data_options import DataOptions
from whenwhy.cli.model_options import ModelOptions
from whenwhy.cli.options import Seed, check_output, output_option
from whenwhy.errors import WhenwhyError


@dataclass(frozen=True)
class NetworkOptions(ModelOptions):
    model: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="A name from whenwhy.models [FCN or FCNRegressor]. With --feedback, the trained "
            "model to start from: a .ww or .pt file, or module:name.",
        ),
    ] = None


def train(
    data: DataOptions,
    source: NetworkOptions,
    epochs: Annotated[
        int | None, Option(min=1, metavar="N", help="By default, fewer for more data.")
    ] = None,
    robust: Annotated[
        str | None,
        Option(
            metavar="at|acet|ratio",
            help="Learn to resist small changes (at), to be unsure of outliers (acet), or both.",
        ),
    ] = None,
    radius: Annotated[
        float,
        Option(
            min=0, metavar="SD", help="With --robust, the change to resist, in standard deviations."
        ),
    ] = 0.05,
    seed: Seed = 0,
    output: Annotated[
        Path | None, output_option("The file to write. [model.ww; tuned.ww with --feedback]")
    ] = None,
) -> None:
    """Train one of our models, or with --feedback fine-tune a copy of a model, and save it."""
    if data.feedback is None:
        options: dict[str, Any] = {"epochs": epochs, "robust": robust, "device": source.device}
        options["radius"] = radius if robust else None
        options = {name: value for name, value in options.items() if value is not None}
        _train(data, source.model, options, seed, output or Path("model.ww"))
    elif robust:
        raise WhenwhyError("--robust is for training a new network. Leave it out with --feedback.")
    else:
        from whenwhy.cli.tuning import tune

        tune(data, source, epochs, seed, output)


def _train(
    data: DataOptions, name: str | None, options: dict[str, Any], seed: int, output: Path
) -> None:
    from whenwhy import models
    from whenwhy.cli.subject import check_labels, check_targets, performance, reference_network
    from whenwhy.data.dataset import counted
    from whenwhy.data.splitting import hold_out

    check_output(output, *data.files)
    kind = models.named(name) if name else None
    cases, test = data.open()
    check_targets(cases)
    if test is None:
        cases, test = hold_out(cases, seed)
    network = kind() if kind else reference_network(cases, seed)
    check_labels(network, cases, test, None)
    for option in options.keys() - network.get_params().keys():
        raise WhenwhyError(f"{type(network).__name__} has no use for --{option}. Leave it out.")
    network.set_params(seed=seed, **options).fit(cases).save(output)
    print(f"Trained {type(network).__name__} on {counted(len(cases), 'case')} and wrote {output}")
    print(performance(network, test, cases))
