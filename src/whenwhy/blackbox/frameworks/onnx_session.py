"""ONNX models, through ONNX Runtime. They give scores or labels, and no gradients."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from whenwhy.blackbox.adapter import Adapter, Layout, fits, padded_batches
from whenwhy.blackbox.frameworks import optional
from whenwhy.blackbox.further import SERIES, too_few_inputs
from whenwhy.errors import WhenwhyError, listed

_REAL = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(float16)": "float16"}
_TYPES = _REAL | {"tensor(string)": "object"}
# scikit-learn's converter gives each case's probabilities as a dict by label.
_BY_LABEL = "seq(map("


def open_session(source: str | bytes, device: str | None = None) -> Any:
    """A session on the one provider that was asked for, and on a worker's share of threads."""
    runtime = optional("onnxruntime", "onnx")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or 0)
    if device in (None, "cpu"):
        return runtime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    (kind, _, index), cuda = str(device).partition(":"), "CUDAExecutionProvider"
    if kind == "cuda" and cuda in runtime.get_available_providers():
        settings = {"device_id": index or "0", "use_tf32": "0"}
        session = runtime.InferenceSession(source, options, providers=[(cuda, settings)])
        if cuda in session.get_providers():  # it falls back to the CPU with only a warning
            return session
    raise WhenwhyError(
        f"ONNX Runtime cannot use device={device!r}. Install onnxruntime-gpu, or leave it out."
    )


class OnnxAdapter(Adapter):
    is_self_contained = True

    def __init__(self, model: Any, device: str | None) -> None:
        self.device = device
        if hasattr(model, "SerializeToString"):
            self.session = open_session(model.SerializeToString(), device)
        else:
            self.session = open_session(_serialised(model), device) if device else model
        outputs = self.session.get_outputs()
        self._scores, self._labels = _scores(outputs), None
        if len(outputs) > 1 or outputs[0].type.startswith(_BY_LABEL):
            graph = optional("onnx", "onnx").load_from_string(_serialised(self.session)).graph
            named = {spec.name: _labels_behind(spec.name, graph) for spec in outputs}
            self.classes = next((np.array(own) for own in named.values() if own), None)
            self._labels = next((n for n, own in named.items() if own and n != self._scores), None)
            self.has_own_labels = self._labels is not None

    def input_names(self) -> Sequence[str]:
        return [spec.name for spec in self.session.get_inputs()]

    def conventional_layouts(self, shape: tuple[int, ...], flat: bool) -> tuple[Layout, ...]:
        declared = self._series_shape()[1:]
        if len(declared) == 1:
            return ("flat",)
        is_first, is_last = fits(shape[1:], declared), fits(shape[:0:-1], declared)
        if (is_first and is_last) or not declared:
            raise WhenwhyError(
                f"The model's input, of shape {declared}, does not tell channels from time. Say "
                'which it takes with ww.wrap(model, layout="channels_first") or "channels_last" '
                "(--layout)."
            )
        return ("channels_last",) if is_last else ("channels_first",)

    def identity(self) -> Any:
        return _serialised(self.session)

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return self._read(self._scores, batch)

    def own_labels(self, batch: np.ndarray) -> np.ndarray:
        return self._read(self._labels, batch)

    def _read(self, output: str | None, batch: np.ndarray) -> np.ndarray:
        size = self._series_shape()[0]
        if not isinstance(size, int):
            return self._run(output, batch)
        answers = [self._run(output, batch[cases]) for cases in padded_batches(len(batch), size)]
        return np.concatenate(answers)[: len(batch)]

    def _series_shape(self) -> list[Any]:
        """A free axis has a name or None. A model may also leave out the whole shape."""
        return self._inputs()[self.further.names.index(SERIES)].shape or [None]

    def _inputs(self) -> list[Any]:
        if len(specs := self.session.get_inputs()) != len(self.further.names):
            raise too_few_inputs(self.input_names())
        return specs

    def _run(self, output: str | None, batch: np.ndarray) -> np.ndarray:
        given = self.further.arguments(self.lay_out(batch), batch.shape[-1])
        feed = {}
        for name, spec, rows in zip(self.further.names, self._inputs(), given, strict=True):
            dtype = _TYPES.get(spec.type) or spec.type.removeprefix("tensor(").removesuffix(")")
            if name == SERIES and spec.type not in _REAL:
                raise WhenwhyError(
                    f"The model takes its series as {dtype}, which replaced values would not "
                    "survive. Export it with a float input."
                )
            is_column = rows.ndim == 1 and len(spec.shape) == 2
            feed[spec.name] = np.ascontiguousarray(rows[:, None] if is_column else rows, dtype)
        (answer,) = self.session.run([output], feed)
        if not isinstance(answer, list):
            return np.atleast_1d(answer)
        labels = np.asarray(self.classes).tolist()  # the dicts are sorted, unlike the model's own
        return np.array([[by_label[label] for label in labels] for by_label in answer])

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "session": _serialised(self.session)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, session=open_session(state["session"], state["device"]))


def _scores(outputs: list[Any]) -> str:
    """The only output; or beside a label, the only one that holds scores."""
    scores = [spec for spec in outputs if spec.type in _REAL or spec.type.startswith(_BY_LABEL)]
    if len(scores or outputs) != 1:
        raise WhenwhyError(
            f"The model has several outputs ({listed(spec.name for spec in outputs)}). Pass a "
            "function that runs it and returns one of them."
        )
    return (scores or outputs)[0].name


def _labels_behind(output: str, graph: Any) -> list[Any]:
    """The classes that are listed by the classifier or `ZipMap` which gives this output."""
    for node in reversed(graph.node):  # each comes after those that feed it
        if output in node.output and node.op_type in ("Identity", "Cast"):
            output = node.input[0]
        elif output in node.output:
            lists = (setting for setting in node.attribute if "classlabels" in setting.name)
            return [
                label for own in lists for label in (*own.ints, *map(bytes.decode, own.strings))
            ]
    return []


def _serialised(session: Any) -> bytes:
    """The whole model, with any weights that lie in files beside it."""
    return session._model_bytes or (
        optional("onnx", "onnx").load(session._model_path).SerializeToString()
    )
