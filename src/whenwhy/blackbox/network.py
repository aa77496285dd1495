"""Torch modules: a frozen copy that offers scores, gradients, activations and the traced graph."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from whenwhy.blackbox import devices
from whenwhy.blackbox.adapter import Adapter, Layout, Output, parameter_names
from whenwhy.blackbox.copies import frozen_copy
from whenwhy.blackbox.further import LENGTHS
from whenwhy.blackbox.graph.freezing import agrees, freeze
from whenwhy.blackbox.graph.nodes import Graph, Untraceable
from whenwhy.blackbox.scores import to_logits
from whenwhy.blackbox.squashes import floored, likely_squash, squashed, watching
from whenwhy.errors import WhenwhyError, unknown

# Steps to a batch: few enough that a convolution's activations stay in the processor's cache.
# Recurrent and dense layers gain from more, and a GPU from as many as fit.
_CONVOLUTION_STEPS = 10_000
_OTHER_STEPS = 64_000
# A recurrence takes its steps one after another, so only rows side by side fill the processor.
_RECURRENT_ROWS, _MOST_RECURRENT_STEPS = 64, 2**19
# Tracing costs a few passes and some milliseconds, which a small batch would not win back.
_FEWEST_TRACED = 4
_STEPS_WORTH_TRACING = 2_000
_GRAPHS_KEPT = 8

# Given a layer's output, it returns what the rest of the network gets instead.
Change = Callable[[Tensor], Tensor]


def unchanged(features: Tensor) -> Tensor:
    return features


class Network(Adapter):
    is_self_contained = True

    def __init__(self, module: nn.Module, device: str | None) -> None:
        self._adopt(frozen_copy(module), device)

    def _adopt(self, module: nn.Module, device: str | None) -> None:
        """Run `module`, which is ours to change."""
        # Once glibc has freed a block this large, it keeps smaller ones for reuse (see mallopt(3)).
        # Until then each layer's values are paged in afresh, which can double a network's time.
        np.empty(31 * 2**20, np.uint8)
        target = devices.usable(device) if device else None
        with torch.inference_mode(False):
            self.module = module.to(target) if target else module
        tensors = (*self.module.parameters(), *self.module.buffers())
        weight = next((tensor for tensor in tensors if tensor.is_floating_point()), None)
        self.dtype = torch.float32 if weight is None else weight.dtype
        self.device = (target or torch.device("cpu")) if weight is None else weight.device
        self.is_recurrent = any(map(_is_recurrent, self.module.modules()))
        self._is_convolutional = any(tensor.ndim > 2 for tensor in tensors)
        self._graphs: dict[tuple[Any, ...], Graph | Untraceable] = {}
        self._fitting: dict[tuple[int, ...], int] = {}

    def input_names(self) -> Sequence[str]:
        return parameter_names(self.module.forward)

    def conventional_layouts(self, shape: tuple[int, ...], flat: bool) -> tuple[Layout, ...]:
        return ("channels_first",)

    def running(self) -> AbstractContextManager[None]:
        return devices.full_precision() if self.device.type == "cuda" else nullcontext()

    def identity(self) -> Any:
        state = self.module.state_dict().items()
        weights = {name: to_numpy(value) for name, value in state if isinstance(value, Tensor)}
        return [type(part).__name__ for part in self.module.modules()], weights

    def batch_size(self, shape: tuple[int, ...]) -> int:
        most = super().batch_size(shape)
        if self.device.type == "cuda":
            return min(self._series_that_fit(shape[-2:]), most)
        cache_bound = self._is_convolutional and self.device.type == "cpu"
        steps = _CONVOLUTION_STEPS if cache_bound else _OTHER_STEPS
        if self.is_recurrent:
            steps = max(steps, min(_RECURRENT_ROWS * shape[-1], _MOST_RECURRENT_STEPS))
        return max(1, min(steps // shape[-1], most))

    def _series_that_fit(self, shape: tuple[int, ...]) -> int:
        if shape not in self._fitting:
            x, room = self.tensor(np.ones((1, *shape))), devices.free_bytes(self.device)
            try:
                with self.differentiating():
                    self._fitting[shape] = devices.series_that_fit(self.plain, x, room)
            except Exception:  # the model refuses this shape, which the real call will report
                return 1
        return self._fitting[shape]

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(np.ascontiguousarray(array), dtype=self.dtype, device=self.device)

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        with torch.no_grad(), self.running():
            return to_numpy(self.once(self.tensor(batch)))

    def once(self, x: Tensor) -> Tensor:
        """`forward` for a pass that is not repeated, and so may not pay for a trace."""
        is_large = len(x) >= _FEWEST_TRACED and len(x) * x.shape[-1] >= _STEPS_WORTH_TRACING
        if is_large or self._key(x) in self._graphs:
            return self.forward(x)
        return floored(self.plain(x), self.squash)

    def arguments(self, x: Tensor) -> list[Tensor]:
        series = self.lay_out(x).clone(memory_format=torch.contiguous_format)
        return self.further.arguments(series, x.shape[-1], self._further_tensor)

    def _further_tensor(self, name: str, rows: np.ndarray) -> Tensor:
        if name == LENGTHS:  # `pack_padded_sequence` takes them on the CPU only
            return torch.tensor(rows, dtype=torch.int64)
        is_real = rows.dtype.kind == "f"
        return self.tensor(rows) if is_real else torch.tensor(rows, device=self.device)

    def plain(self, x: Tensor, **options: Any) -> Tensor:
        """The user's own forward pass, up to its `squash`."""
        if self.squash is None:
            return self._run(x, **options)
        with watching(self.squash, self.module) as watch:
            answer = self._run(x, **options)
        if (logits := watch.logits_of(answer)) is not None:
            return logits
        # For these series the pass ends in another way, or a hook has replaced its result.
        outputs = answer.reshape(len(x), -1)
        return outputs if self.squash == "log_softmax" else to_logits(outputs, "probabilities")

    def _run(self, x: Tensor, **options: Any) -> Tensor:
        answer = self.module(*self.arguments(x), **options)
        if not isinstance(answer, Tensor):
            raise WhenwhyError(
                f"The model returns a {type(answer).__name__}, not one tensor. Wrap it in a "
                "module whose forward returns only the scores."
            )
        return answer

    def stop_at_logits(self, probe: np.ndarray, answer: np.ndarray, output: Output) -> bool:
        if (name := likely_squash(answer, output)) is None:
            return False
        with torch.no_grad(), self.running(), watching(name, self.module) as watch:
            own = self._run(self.tensor(probe))
        logits = watch.logits_of(own)
        if logits is None or not logits.isfinite().all():
            return False
        if agrees(squashed(logits.reshape(len(probe), -1), name).flatten(), own.flatten()):
            self.squash, self._graphs = name, {}
        return self.squash is not None

    def forward(self, x: Tensor) -> Tensor:
        """The outputs, from the frozen graph if the network has one."""
        graph = self.graph(x)
        return floored(self.plain(x) if graph is None else graph(x), self.squash)

    def graph(self, x: Tensor) -> Graph | None:
        """The frozen graph for batches like `x`."""
        graph = self._traced(x)
        return graph if isinstance(graph, Graph) else None

    def require_graph(self, x: Tensor, method: str, instead: str) -> Graph:
        graph = self._traced(x)
        if isinstance(graph, Untraceable):
            raise WhenwhyError(
                f"{method} needs the network's graph, which cannot be traced: {graph}. "
                f"Use method={instead!r}."
            )
        return graph

    def _key(self, x: Tensor) -> tuple[Any, ...]:
        # Further inputs are constants of a graph.
        return (self.layout, self.further.key, *x.shape[1:])

    def _traced(self, x: Tensor) -> Graph | Untraceable:
        key = self._key(x)
        if key not in self._graphs:
            if len(self._graphs) == _GRAPHS_KEPT:
                del self._graphs[next(iter(self._graphs))]
            try:
                with self.running(), _unfused_attention():
                    self._graphs[key] = freeze(self.plain, x[0].detach())
            except Untraceable as reason:
                self._graphs[key] = Untraceable(str(reason))
        return self._graphs[key]

    @contextmanager
    def differentiating(self) -> Iterator[None]:
        """Gradients are on inside, whatever mode the caller is in."""
        # cuDNN refuses a recurrent layer's backward pass in evaluation mode.
        cudnn = torch.backends.cudnn.enabled
        torch.backends.cudnn.enabled = cudnn and not self.is_recurrent
        try:
            with torch.inference_mode(False), torch.enable_grad(), self.running():
                yield
        finally:
            torch.backends.cudnn.enabled = cudnn

    def layers(self) -> dict[str, nn.Module]:
        """The parts whose activations can be read, by name."""
        return {name: part for name, part in self.module.named_modules() if name}

    def layer_names(self) -> list[str]:
        return list(self.layers())

    def last_convolution(self) -> str | None:
        kinds = (nn.Conv1d, nn.Conv2d)
        names = [name for name, part in self.layers().items() if isinstance(part, kinds)]
        return names[-1] if names else None

    def with_activations(
        self, x: Tensor, layer: str, change: Change = unchanged
    ) -> tuple[Tensor, Tensor]:
        """The outputs, and the output of the named submodule the last time that it ran."""
        modules = self.layers()
        if layer not in modules:
            raise unknown("layer", layer, modules)
        if isinstance(modules[layer], torch.jit.ScriptModule):
            raise WhenwhyError("TorchScript does not let a layer be read. Leave out layer=.")
        seen: list[Tensor] = []

        def keep(module: nn.Module, inputs: Any, output: Any) -> Tensor:
            if not isinstance(output, Tensor):
                raise WhenwhyError(f"Layer {layer!r} returns no single tensor. Name another.")
            seen.append(output)
            return change(output).clone()  # a later layer may work in place

        with modules[layer].register_forward_hook(keep):
            outputs = self.plain(x)
        if not seen:
            raise WhenwhyError(f"The model never runs its layer {layer!r}. Name another.")
        return outputs, seen[-1]

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "_graphs": {}, "_fitting": {}}
        if isinstance(self.module, torch.jit.ScriptModule):  # it refuses pickle
            state["module"] = self.module.save_to_buffer()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(self.module, bytes):
            self.module = torch.jit.load(io.BytesIO(self.module))


def to_numpy(tensor: Tensor) -> np.ndarray:
    tensor = tensor.detach().cpu()
    return (tensor.float() if tensor.dtype in (torch.bfloat16, torch.half) else tensor).numpy()


@contextmanager
def _unfused_attention() -> Iterator[None]:
    """Where no gradient is asked for, a transformer layer is one operation that has none."""
    is_fused = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(is_fused)


def _is_recurrent(part: nn.Module) -> bool:
    scripted_from = getattr(part, "original_name", None)
    return isinstance(part, nn.RNNBase) or scripted_from in ("LSTM", "GRU", "RNN")
