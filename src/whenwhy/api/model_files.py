"""`load_model`: a model from its file, whichever library wrote it."""

import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from whenwhy.api.reading import read
from whenwhy.blackbox.frameworks import import_keras, is_model
from whenwhy.data.limits import check_size, unpacked_size
from whenwhy.errors import WhenwhyError, gist
from whenwhy.storage import PathLike, is_saved_file

_NEEDS_TRUST = "add --trust (trust=True) if you trust where it came from."


def load_model(path: PathLike, *, trust: bool = False) -> Any:
    """Open a `.keras`, `.h5`, `.onnx`, `.pt` or `.pt2` file, a pickle, or one of our own models.

    Args:
        trust: open a file even though that can run code in it: a torch file, a pickle, or a
            Keras model with a Lambda layer.
    """
    path = Path(path)
    if path.is_dir():
        raise WhenwhyError(f"{path} is a folder. Save the model as one file, such as model.keras.")
    if not path.is_file():
        raise WhenwhyError(f"There is no model file {path}. Check the name and the folder.")
    if is_saved_file(path):
        return read(path)
    opener: Callable[[Path, bool], Any] = _OPENERS.get(path.suffix.lower(), _pickle)
    if not trust and opener not in (_keras, _onnx):
        raise WhenwhyError(
            f"{path} is not a whole model saved by whenwhy, Keras or ONNX. If it is a pickle or a "
            f"torch file, opening it can run any code in it: {_NEEDS_TRUST}"
        )
    try:
        if zipfile.is_zipfile(path):
            check_size(unpacked_size(path), f"{path} unpacks to", "Use --model module:name.")
        model = opener(path, trust)
    except WhenwhyError:
        raise
    except Exception as error:
        raise WhenwhyError(
            f"Cannot open the model in {path} ({gist(error)}). Check that the file is whole, and "
            "that the classes it names can be imported here; or use --model module:name."
        ) from error
    if isinstance(model, Mapping):
        raise WhenwhyError(
            f"{path} holds a dict, such as weights without their network. Build the model in a "
            "Python file and use --model module:name, or save it with torch.export.save."
        )
    if not is_model(model):
        raise WhenwhyError(
            f"{path} holds a {type(model).__name__}, not a model. Name another file."
        )
    return model


def _keras(path: Path, trust: bool) -> Any:
    try:
        return import_keras().saving.load_model(path.absolute(), compile=False, safe_mode=not trust)
    except (ValueError, TypeError) as error:
        if not trust and "safe_mode" in str(error):
            raise WhenwhyError(
                f"{path} holds code, such as a Lambda layer, which opening it would run: "
                f"{_NEEDS_TRUST}"
            ) from error
        raise


def _onnx(path: Path, trust: bool) -> Any:
    from whenwhy.blackbox.frameworks.onnx_session import open_session

    return open_session(str(path.absolute()))


def _torch(path: Path, trust: bool) -> Any:
    import torch

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            members = {Path(name).name for name in archive.namelist()}
        if "archive_format" in members:
            return torch.export.load(path)
        if "constants.pkl" in members:
            return torch.jit.load(path, map_location="cpu")
    return torch.load(path, map_location="cpu", weights_only=False)


def _pickle(path: Path, trust: bool) -> Any:
    import joblib

    return joblib.load(path)


_OPENERS = {
    **dict.fromkeys([".keras", ".h5", ".hdf5"], _keras),
    **dict.fromkeys([".pt", ".pth", ".pt2"], _torch),
    ".onnx": _onnx,
}
