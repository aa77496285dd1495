"""Floor 2: our own models, as scikit-learn estimators. Each is imported when it is first used."""

from importlib import import_module
from typing import Any

from whenwhy.errors import unknown
from whenwhy.models import attention, forecasting, fuzzy, patterns

_FAMILIES = (patterns, fuzzy, attention, forecasting)
_REFERENCE = {
    "MLP": "mlp",
    "FCN": "fcn",
    "FCNRegressor": "fcn",
    "ResNet": "resnet",
    "LSTMFCN": "lstm_fcn",
    "ConvTimeNet": "conv_time_net",
    "MTEXCNN": "mtex_cnn",
    "GroupedFCN": "grouped_fcn",
}
MODELS = {name: f"{__name__}.{module}" for name, module in _REFERENCE.items()} | {
    name: f"{family.__name__}.{module}"
    for family in _FAMILIES
    for name, module in family.MODELS.items()
}

__all__ = list(MODELS)


def name_of(spelling: str) -> str | None:
    """The name of the model that is meant, in any letter case; None if there is no such model."""
    return next((name for name in MODELS if name.casefold() == spelling.casefold()), None)


def named(spelling: str) -> Any:
    if (name := name_of(spelling)) is None:
        raise unknown("model", spelling, MODELS)
    return __getattr__(name)


def __getattr__(name: str) -> Any:
    if name not in MODELS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(MODELS[name]), name)


def __dir__() -> list[str]:
    return __all__
