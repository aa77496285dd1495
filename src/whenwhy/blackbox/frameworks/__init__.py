"""Which adapter runs a model. No framework is imported unless the model comes from it."""

import importlib.util
import json
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from whenwhy.blackbox.adapter import Adapter, Output
from whenwhy.blackbox.estimator import EstimatorAdapter
from whenwhy.errors import WhenwhyError, gist


def is_model(model: Any) -> bool:
    is_run_by_us = _is_onnx(model) or _is_exported(model)
    return is_run_by_us or (
        not isinstance(model, type) and (callable(model) or hasattr(model, "predict"))
    )


def adapter_for(model: Any, output: Output | None, device: str | None) -> Adapter:
    # Before torch, since a Keras model on that back end is a torch module too.
    if _is_a(model, "keras", "Model"):
        from whenwhy.blackbox.frameworks.keras_network import KerasNetwork

        return KerasNetwork(model, device)
    if _is_onnx(model):
        from whenwhy.blackbox.frameworks.onnx_session import OnnxAdapter

        return OnnxAdapter(model, device)
    if _is_exported(model):
        from whenwhy.blackbox.frameworks.exported import ExportedNetwork

        return ExportedNetwork(model, device)
    if _is_a(model, "torch.nn", "Module") or hasattr(model, "network_output"):
        return _network(model, device)
    if device not in (None, "cpu"):
        raise WhenwhyError("device= applies to networks only. Leave it out.")
    return EstimatorAdapter(model, output) if hasattr(model, "predict") else Adapter(model)


def optional(package: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise WhenwhyError(
            f"Cannot import {package} ({gist(error)}). Run: pip install 'whenwhy[{extra}]'."
        ) from error


def choose_keras_back_end(usual: str = "torch") -> None:
    """The user's own if there is one, else `usual`; and torch in place of one that is missing."""
    if "keras" not in sys.modules and not os.environ.get("KERAS_BACKEND"):
        settings = Path(os.environ.get("KERAS_HOME") or Path.home() / ".keras") / "keras.json"
        # Keras writes "tensorflow" there at its first import, whether or not that is installed.
        chosen = (
            json.loads(settings.read_text()).get("backend", usual) if settings.is_file() else usual
        )
        os.environ["KERAS_BACKEND"] = chosen if importlib.util.find_spec(chosen) else "torch"


def import_keras() -> ModuleType:
    choose_keras_back_end()
    return optional("keras", "keras")


def _network(model: Any, device: str | None) -> Adapter:
    from whenwhy.blackbox.network import Network

    if not hasattr(model, "network_output"):
        return Network(model, device)
    # Our own estimators hold a torch module, and say what its outputs mean.
    network = Network(model.network(), device)
    network.output, network.classes = model.network_output, getattr(model, "classes_", None)
    network.is_self_contained = False
    return network


def _is_a(model: Any, module: str, kind: str) -> bool:
    return isinstance(model, getattr(sys.modules.get(module), kind, ()))


def _is_onnx(model: Any) -> bool:
    return _is_a(model, "onnxruntime", "InferenceSession") or _is_a(model, "onnx", "ModelProto")


def _is_exported(model: Any) -> bool:
    """A program from `torch.export`, or what its `.module()` gives."""
    is_its_module = _is_a(model, "torch.fx", "GraphModule") and hasattr(model, "range_constraints")
    return is_its_module or _is_a(model, "torch.export", "ExportedProgram")
