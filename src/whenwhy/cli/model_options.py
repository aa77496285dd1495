"""The options that name the model, and opening it."""

import importlib
import sys
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from whenwhy.cli.options import items
from whenwhy.errors import WhenwhyError, gist


@dataclass(frozen=True)
class ModelOptions:
    model: Annotated[
        str | None,
        Option(
            metavar="FILE|module:name",
            help="A .ww, .keras, .h5, .onnx, .pt or .pt2 file, a pickle or an importable "
            "object; or, to train, one of whenwhy.models such as TFT, or a scikit-learn or aeon "
            "class. Without it, a reference network is trained.",
        ),
    ] = None
    trust: Annotated[
        bool,
        Option("--trust", help="Open a model file that can run code: torch, pickle, Keras Lambda."),
    ] = False
    classes: Annotated[
        str | None,
        Option(
            metavar="LABELS",
            help="The label of each of the model's outputs, in order, with commas.",
        ),
    ] = None
    layout: Annotated[
        str | None,
        Option(metavar="AXES", help="What the model takes: channels_first, channels_last or flat."),
    ] = None
    returns: Annotated[
        str | None,
        Option(
            metavar="KIND", help="What the model gives: logits, probabilities, labels or values."
        ),
    ] = None
    inputs: Annotated[
        str | None, Option(metavar="NAMES", help="What the model takes beside the series: lengths.")
    ] = None
    device: Annotated[
        str | None, Option(metavar="NAME", help="Where a network runs, such as cuda.")
    ] = None

    @property
    def wrapping(self) -> dict[str, Any]:
        """The arguments of `wrap`."""
        lists = {"classes": self.classes, "inputs": self.inputs}
        named = {name: items([text]) for name, text in lists.items() if text}
        return named | {"layout": self.layout, "output": self.returns, "device": self.device}

    def open(self) -> Any:
        """The model, or None if none was named."""
        from whenwhy.api.model_files import load_model
        from whenwhy.blackbox.frameworks import choose_keras_back_end

        if self.model is None:
            return None
        path = Path(self.model)
        # As with `python script.py`, the user's own modules are found in the current folder.
        sys.path.insert(0, str(Path.cwd()))
        if path.suffix not in (".keras", ".h5", ".hdf5"):  # the user's code may import Keras itself
            choose_keras_back_end(usual="tensorflow")
        if path.exists():
            return load_model(path, trust=self.trust)
        if ":" not in self.model:
            raise WhenwhyError(
                f"There is no model file {path}, and whenwhy has no model of that name. Give a "
                "file, a name from whenwhy.models, or module:name, such as "
                "aeon.classification.convolution_based:MiniRocketClassifier."
            )
        return _import(*self.model.rsplit(":", 1))


def _import(module: str, name: str) -> Any:
    if module.endswith(".py"):
        sys.path.insert(0, str(Path(module).parent))
        module = Path(module).stem
    try:
        return reduce(getattr, name.split("."), importlib.import_module(module))
    except Exception as error:
        raise WhenwhyError(
            f"Cannot get {name!r} from the module {module!r} ({gist(error)}). Check both names, "
            "and that the module imports from this folder."
        ) from error
