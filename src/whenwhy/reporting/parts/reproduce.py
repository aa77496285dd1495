"""Versions, options and fingerprints."""

import platform
from importlib.metadata import version
from numbers import Integral
from typing import Any

import joblib
import numpy as np

import whenwhy
from whenwhy.api.job_record import data_digest
from whenwhy.data.dataset import Dataset
from whenwhy.data.filling import filling_in_words
from whenwhy.reporting.content import Section, Statement, Table, Text
from whenwhy.reporting.study import Study

_DIGITS = 16
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch", "numba", "matplotlib", "plotly")


def section(study: Study) -> Section:
    request, box, background = study.request, study.context.box, study.background
    cases = request.cases if isinstance(request.cases, Integral) else study.data.ids[study.shown]
    options = {"methods": list(request.methods), "against": request.against}
    options |= {"target": study.target, "cases": np.asarray(cases).tolist()}
    versions = {"whenwhy": whenwhy.__version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in _LIBRARIES}
    filled = filling_in_words(study.data)
    reading = [study.data.layout, *study.data.notes, filled]
    rows: list[list[Any]] = [
        ["Model", f"{study.model_name}, which takes {box.adapter.layout} and gives {box.returns}"],
        ["Model's fingerprint", _of_model(study)],
        ["Data", study.data.summary()],
        *(["How it was read", text] for text in reading if text),
        ["Data's fingerprint", _of_data(study.data)],
        ["Background", "none" if background is None else background.summary()],
        ["Background's fingerprint", "–" if background is None else _of_data(background)],
        ["Seed", request.seed],
        ["Options", _settings(options)],
        ["Maps", f"{study.typical.method}({_settings(study.typical.options)})"],
        ["Versions", ", ".join(f"{name} {number}" for name, number in versions.items())],
    ]
    key = "A fingerprint is the start of a digest: another model or other data gives another one."
    cautions = [Statement("caution", filled)] if filled else []
    return Section([Table([], rows), Text(key, is_aside=True)], cautions)


def _settings(options: dict[str, Any]) -> str:
    return ", ".join(
        f"{name}={value!r}"
        for name, value in options.items()
        if value is not None and name != "progress"
    )


def _of_data(data: Dataset) -> str:
    return data_digest(data)[:_DIGITS]


def _of_model(study: Study) -> str:
    """Only a network's weights can be read; any other model is known by what it answers."""
    network = study.context.box.network
    subject = study.decisions.outputs if network is None else network.identity()
    source = "its outputs on this data" if network is None else "its weights"
    return f"{joblib.hash(subject, 'sha1')[:_DIGITS]}, of {source}"
