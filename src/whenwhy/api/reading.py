"""`read`: opening what `.save` wrote."""

from importlib import import_module
from typing import Any

from whenwhy.api.kinds import EXPLAINERS, SAVED
from whenwhy.api.migrations import migrated
from whenwhy.errors import WhenwhyError
from whenwhy.storage import PathLike, read_saved


def read(path: PathLike, *, model: Any = None) -> Any:
    """Open a saved result, model or explainer. It never runs code from the file.

    Args:
        model: for an explainer, the model that it was fitted to. A wrapper of `ww.trust` needs it
            too, unless the model is one of ours, which the file then holds.
    """

    def build(version: int, kind: str, state: dict[str, Any]) -> Any:
        if kind not in SAVED:
            raise WhenwhyError(f"{path} holds a {kind!r}, which this whenwhy does not know.")
        state = migrated(version, kind, state)
        cls = getattr(import_module(SAVED[kind]), kind)
        if model is None and kind in EXPLAINERS:
            raise WhenwhyError(f"{path} holds an explainer. Pass its model too: model=.")
        # Only what was fitted to a user's model has `restore`.
        return cls.restore(state, model) if hasattr(cls, "restore") else cls.from_state(state)

    return read_saved(path, build)
