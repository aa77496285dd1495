"""Keras 3 models, on the torch, TensorFlow and JAX back ends.

A model of known layers is rebuilt as torch operations, and so gets the frozen graph and its fast
paths. Any other is borrowed: Keras runs it, and its back end gives the gradients.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whenwhy.blackbox.adapter import Layout
from whenwhy.blackbox.frameworks.keras_borrowed import Borrowed
from whenwhy.blackbox.frameworks.keras_rebuilt import NoTwin, rebuild
from whenwhy.blackbox.further import SERIES
from whenwhy.blackbox.graph.nodes import Graph, Untraceable
from whenwhy.blackbox.network import Change, Network, unchanged
from whenwhy.errors import WhenwhyError, unknown


class KerasNetwork(Network):
    """`obstacle` says why the model is borrowed, if it is."""

    def __init__(self, model: Any, device: str | None) -> None:
        if not model.built:
            raise WhenwhyError("The Keras model has no weights yet. Train it, or load its weights.")
        self._adopt(Borrowed(model, compiled=False), device)
        self.obstacle: str | None = None
        layers = _layers_in_order(model)
        self._layer_names = list(dict.fromkeys(layer.name for layer in layers))
        self._convolutions = [layer.name for layer in layers if hasattr(layer, "kernel_size")]
        self._is_convolutional = bool(self._convolutions)
        self.is_recurrent = any(hasattr(layer, "cell") for layer in model._flatten_layers())
        # Flatten has a format too, but works on either.
        shaping = (layer for layer in layers if type(layer).__name__ != "Flatten")
        formats = {getattr(layer, "data_format", None) for layer in shaping}
        self._is_channels_first = "channels_first" in formats and "channels_last" not in formats
        self._declared = [(x.name, len(x.shape)) for x in getattr(model, "inputs", None) or ()]

    def input_names(self) -> Sequence[str]:
        return [name for name, _ in self._declared]

    def conventional_layouts(self, shape: tuple[int, ...], flat: bool) -> tuple[Layout, ...]:
        """From the layers, never from which sizes happen to fit."""
        usual: Layout = "channels_first" if self._is_channels_first else "channels_last"
        if len(self._declared) != len(self.further.names):  # a subclass declares no inputs
            return (usual, "flat")
        return ("flat",) if self._declared[self.further.names.index(SERIES)][1] == 2 else (usual,)

    def examine(self, probe: np.ndarray) -> None:
        borrowed: Any = self.module
        spread = probe.std() + 1e-3
        noisy = probe + spread * np.random.default_rng(0).normal(size=probe.shape)
        examples = self.arguments(self.tensor(np.concatenate([probe, noisy[:1], 0 * probe[:1]])))
        try:
            twin = rebuild(borrowed, [x.cpu() for x in examples], self._is_channels_first)
        except NoTwin as reason:
            self.obstacle, self.module = str(reason), Borrowed(borrowed.model, compiled=True)
        else:
            self._adopt(twin, str(self.device))

    def identity(self) -> Any:
        module: Any = self.module
        return module.model.get_weights() if self.obstacle else super().identity()

    def _traced(self, x: Tensor) -> Graph | Untraceable:
        if isinstance(self.module, Borrowed) and not self.module.runs_in_torch:
            return Untraceable(self.obstacle)
        return super()._traced(x)

    def layer_names(self) -> list[str]:
        return self._layer_names

    def last_convolution(self) -> str | None:
        return self._convolutions[-1] if self._convolutions else None

    def with_activations(
        self, x: Tensor, layer: str, change: Change = unchanged
    ) -> tuple[Tensor, Tensor]:
        """As for a torch network, the activations have their channels on the second axis."""
        if layer not in self._layer_names:
            raise unknown("layer", layer, self._layer_names)
        seen: list[Tensor] = []

        def keep(features: Tensor) -> Tensor:
            if self._is_channels_first:
                seen.append(features)
                return change(features)
            seen.append(torch.movedim(features, -1, 1))
            return change(seen[-1]).movedim(1, -1)

        outputs = self.plain(x, tap=(layer, keep))
        if not seen:
            raise WhenwhyError(f"The layer {layer!r} has no output of its own. Name another.")
        return outputs, seen[-1]


def _layers_in_order(model: Any) -> list[Any]:
    """Those of nested models and of the user's own layers too."""
    own = model._flatten_layers(include_self=False, recursive=False)
    return [
        part
        for layer in getattr(model, "layers", own)
        for part in (layer, *_layers_in_order(layer))
    ]
