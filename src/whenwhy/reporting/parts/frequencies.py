"""Each band of frequencies' share of the evidence."""

from dataclasses import replace

import numpy as np
from matplotlib.ticker import PercentFormatter

from whenwhy.errors import WhenwhyError
from whenwhy.explanations import drawing
from whenwhy.explanations.spectrum import Spectrum
from whenwhy.explanations.wording import number, percent
from whenwhy.reporting.content import Section, Text
from whenwhy.reporting.pictures import panels, picture
from whenwhy.reporting.study import Study

_CASES = 16
_MOST_BANDS = 32


def section(study: Study) -> Section:
    result = _spectra(study)
    cases = range(len(result))
    bands = min(_MOST_BANDS, *(len(result.frequencies(case)) for case in cases))
    edges = np.linspace(0, max(result.frequencies(case)[-1] for case in cases), bands + 1)
    totals = sum(
        np.histogram(result.frequencies(case), edges, weights=np.abs(values).sum(axis=0))[0]
        for case, values in enumerate(result.values)
    )
    if not np.any(totals):
        raise WhenwhyError("The model's score did not move when any frequency was removed.")
    shares, unit = totals / np.sum(totals), result.unit()
    figure, (ax,) = panels([(unit, "share of the evidence")], height=2.4)
    ax.bar(edges[:-1], shares, 0.9 * np.diff(edges), align="edge", color=drawing.FOR)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    top = int(np.argmax(shares))
    text = (
        f"Over {len(result)} cases, the band from {number(edges[top])} to {number(edges[top + 1])} "
        f"{unit} holds the most evidence, for or against: {percent(shares[top])} of it. "
        "Slow changes lie to the left, and fast ones to the right."
    )
    return Section([Text(text), picture(figure, "The evidence by frequency")])


def _spectra(study: Study) -> Spectrum:
    """By gradients where the model has them, and otherwise by removing bands."""
    data = study.data[study.spread(study.affordable(_CASES, least=2))]
    base = "integrated_gradients"
    if not study.context.has_gradients(data):
        base, data = "occlusion", data[: max(2, len(data) // data.n_channels)]
    result = study.fit("frequency", base=base).explain(data, study.target)
    if len({result.unit(case) for case in range(len(result))}) > 1:
        return replace(result, data=result.data.but(times=None))
    return result
