"""Explain any time-series model, and check each explanation against it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from whenwhy.errors import WhenwhyError

if TYPE_CHECKING:
    from whenwhy.api.compare import compare as compare
    from whenwhy.api.explain import explain as explain
    from whenwhy.api.forecasts import explain_forecasts as explain_forecasts
    from whenwhy.api.jobs import explain_all as explain_all
    from whenwhy.api.model_files import load_model as load_model
    from whenwhy.api.readable import compare_models as compare_models
    from whenwhy.api.reading import read as read
    from whenwhy.api.registry import methods as methods
    from whenwhy.blackbox.wrapping import wrap as wrap
    from whenwhy.data.dataset import Dataset as Dataset
    from whenwhy.data.loading import load as load
    from whenwhy.data.splitting import hold_out as hold_out
    from whenwhy.evaluation.evaluate import evaluate as evaluate
    from whenwhy.models.right_reasons import fine_tune as fine_tune
    from whenwhy.reporting.report import report as report
    from whenwhy.trust.audit import audit as audit

__version__ = "0.2.0"

# Imported on first use, so that `import whenwhy` and `whenwhy --help` stay instant.
# Explainer and result classes are found through the table of kinds in `api.kinds`.
_HOMES = {
    "Dataset": "whenwhy.data.dataset",
    "Mark": "whenwhy.data.marks",
    "compare": "whenwhy.api.compare",
    "compare_models": "whenwhy.api.readable",
    "evaluate": "whenwhy.evaluation.evaluate",
    "audit": "whenwhy.trust.audit",
    "explain": "whenwhy.api.explain",
    "explain_all": "whenwhy.api.jobs",
    "explain_forecasts": "whenwhy.api.forecasts",
    "fine_tune": "whenwhy.models.right_reasons",
    "hold_out": "whenwhy.data.splitting",
    "load": "whenwhy.data.loading",
    "load_model": "whenwhy.api.model_files",
    "methods": "whenwhy.api.registry",
    "read": "whenwhy.api.reading",
    "report": "whenwhy.reporting.report",
    "synthetic": "whenwhy.data.synthetic",
    "white_box": "whenwhy.evaluation.white_box",
    "wrap": "whenwhy.blackbox.wrapping",
}
__all__ = ["WhenwhyError", *_HOMES]


def _homes() -> dict[str, str]:
    return {**import_module("whenwhy.api.kinds").PUBLIC, **_HOMES}


def __getattr__(name: str) -> Any:
    if name in ("models", "trust"):
        return import_module(f"whenwhy.{name}")
    if (home := _HOMES.get(name) or _homes().get(name)) is None:
        raise AttributeError(f"module 'whenwhy' has no attribute {name!r}")
    return globals().setdefault(name, getattr(import_module(home), name))


def __dir__() -> list[str]:
    return sorted({*__all__, *_homes(), "models", "trust"})
