"""The saved-file container: a JSON tree and its arrays in one safetensors file, with no pickle."""

import dataclasses
import json
import os
import uuid
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors
import safetensors.numpy

from whenwhy.errors import WhenwhyError, gist

FORMAT_VERSION = 2
_KEY = "whenwhy"

PathLike = str | os.PathLike[str]
# By identity, so that an array that many cases share is saved once: its name, and itself.
_Arrays = dict[int, tuple[str, np.ndarray]]


def check_writable(path: PathLike) -> None:
    """Fail before long work, not after it."""
    path = Path(path)
    if path.is_dir():
        raise WhenwhyError(f"{path} is a folder. Give the name of a file to write.")
    if not path.parent.is_dir():
        raise WhenwhyError(f"The folder {path.parent} does not exist. Create it first.")


def write_whole(path: PathLike, content: bytes) -> Path:
    """Write beside `path` and then rename, so that a failure never damages an existing file."""
    check_writable(path)
    final = Path(path).resolve()
    draft = final.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            if final.exists():
                draft.chmod(final.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(final)
    except OSError as error:
        raise WhenwhyError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)
    return Path(path)


class Storable:
    """Something that `ww.read` can rebuild. A dataclass needs nothing more than this base."""

    def save(self, path: PathLike) -> Path:
        """Write one file that `ww.read` opens."""
        return write_whole(path, self.to_bytes())

    def to_bytes(self) -> bytes:
        arrays: _Arrays = {}
        header = {"version": FORMAT_VERSION, "root": _encode(self, arrays)}
        tensors = {name: _as_tensor(array) for name, array in arrays.values()}
        return safetensors.numpy.save(tensors, {_KEY: json.dumps(header)})

    def to_state(self) -> dict[str, Any]:
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {field.name: getattr(self, field.name) for field in fields}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)


def is_saved_file(path: PathLike) -> bool:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return _KEY in (file.metadata() or {})
    except (safetensors.SafetensorError, OSError):
        return False


def read_saved(path: PathLike, build: Callable[[int, str, dict[str, Any]], Any]) -> Any:
    """Open a saved file. `build(version, kind, state)` makes each object in it."""
    if not Path(path).is_file():
        raise WhenwhyError(f"There is no file {path}. Check the name and the folder.")
    if not is_saved_file(path):
        raise WhenwhyError(f"{path} is cut off, or was not written by whenwhy's .save().")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()[_KEY])
            if header["version"] > FORMAT_VERSION:
                raise WhenwhyError(f"{path} comes from a newer whenwhy. Upgrade to open it.")
            fetch = cache(lambda name, dtype: file.get_tensor(name).view(dtype))
            return _decode(header["root"], fetch, partial(build, header["version"]))
    except WhenwhyError:
        raise
    except Exception as error:
        raise WhenwhyError(f"{path} is damaged ({gist(error)}). Save it again.") from error


def _encode(value: Any, arrays: _Arrays) -> Any:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return {"scalar": _encode_array(np.asarray(value), arrays)}
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        return _encode_array(value, arrays)
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": [_encode(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, Storable):
        return {"kind": type(value).__name__, "state": _encode(value.to_state(), arrays)}
    raise WhenwhyError(
        f"A {type(value).__name__} cannot be saved without pickle. Use numbers, text or arrays."
    )


def _encode_array(array: np.ndarray, arrays: _Arrays) -> dict[str, Any]:
    if array.dtype.kind in "UO":
        items = _encode(array.ravel().tolist(), arrays)
        return {"items": items, "dtype": array.dtype.kind, "shape": array.shape}
    if array.dtype.kind not in "biufMm" or array.itemsize > 8:
        raise WhenwhyError(f"An array of {array.dtype} cannot be saved. Use real numbers or text.")
    name, _ = arrays.setdefault(id(array), (str(len(arrays)), array))
    return {"array": name, "dtype": array.dtype.newbyteorder("<").str}


def _as_tensor(array: np.ndarray) -> np.ndarray:
    array = np.asarray(array, array.dtype.newbyteorder("<"), order="C")
    return array.view("<i8") if array.dtype.kind in "Mm" else array


def _decode(
    node: Any, fetch: Callable[..., np.ndarray], build: Callable[[str, dict[str, Any]], Any]
) -> Any:
    match node:
        case list():
            return [_decode(item, fetch, build) for item in node]
        case {"tuple": items}:
            return tuple(_decode(items, fetch, build))
        case {"dict": pairs}:
            return dict(_decode(pairs, fetch, build))
        case {"array": name, "dtype": dtype}:
            return fetch(name, dtype)
        case {"items": items, "dtype": dtype, "shape": shape}:
            # Item by item, or lists of one length would become an axis.
            flat = np.fromiter(_decode(items, fetch, build), object)
            return (flat if dtype == "O" else flat.astype(str)).reshape(shape)
        case {"scalar": array}:
            return _decode(array, fetch, build)[()]
        case {"kind": kind, "state": state}:
            return build(kind, _decode(state, fetch, build))
    return node
