"""What the methods that read a layer share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from whenwhy.blackbox.gradients import batches
from whenwhy.blackbox.tap import Tap
from whenwhy.context import Context
from whenwhy.data.dataset import Dataset
from whenwhy.errors import WhenwhyError
from whenwhy.explainers.attribution.base import AttributionExplainer

_CELLS_AT_ONCE = 2**20


@dataclass(eq=False, repr=False, kw_only=True)
class LayerExplainer(AttributionExplainer):
    """A method that reads one layer of a torch or Keras network, as filters over time.

    Args:
        layer: a name, as in `named_modules()` or Keras's `layer.name`. It is read as it is, so
            name the activation and not the convolution before it. By default, the last
            convolutional block, after its norm, shortcut and activation. In a 2-D layer, each
            row of each filter counts as a filter. torch's recurrent layers cannot be read.
    """

    needs = "layers"
    needs_background = True
    learns_the_model = True

    layer: str | None = None

    def _check_options(self) -> None:
        super()._check_options()
        if not isinstance(self.layer, str | None):
            raise WhenwhyError(f"layer= must be a layer's name, not {self.layer!r}.")

    @property
    def is_signed(self) -> bool:
        return False

    def within(self, context: Context) -> Self:
        if context is not self._context:
            self._tap: Tap | None = None
        return super().within(context)

    @property
    def tap(self) -> Tap:
        if self.background is None:
            raise WhenwhyError(f"This {self.name} is not fitted. Call .fit(background) first.")
        if self._tap is None:
            with self.context.box.further.of(self.background):
                self._tap = self._new_tap(self.background.X[0])
        return self._tap

    def _new_tap(self, x: np.ndarray) -> Tap:
        return Tap(self.network, x, self.layer)

    def _batches(self, data: Dataset) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Positions and series that suit one pass. The model then has their further inputs."""
        with self.network.running():
            for cases, X in self.context.box.further.batches(data, _CELLS_AT_ONCE):
                for some in batches(self.network, X):
                    yield cases[some], X[some]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_tap": None}  # it holds graphs, which are not sent to workers
