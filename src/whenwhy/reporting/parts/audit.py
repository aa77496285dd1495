"""The audit of the model itself: noise and faults, deliberate changes, and its confidence."""

import re
from typing import Any

from whenwhy.explanations.wording import percent
from whenwhy.reporting.content import Block, Group, Section, Statement, Text
from whenwhy.reporting.pictures import picture_of
from whenwhy.reporting.study import Study
from whenwhy.trust.audit import audit
from whenwhy.trust.parts.stability import STEADY
from whenwhy.trust.result import Audit

_CASES = 50
# Their warnings need no knowledge of the methods behind them.
_PLAIN_PARTS = ("unusualness", "calibration")


def section(study: Study) -> Section:
    cases = study.affordable(_CASES, least=4)
    result = study.request.passed_to(audit, cases=cases, draws=1, target=study.target)
    blocks: list[Block] = [Text(result.preface), picture_of(result, "The audit, worded below")]
    blocks += [
        Text(part.describe(), lead=f"{name.capitalize()}.") for name, part in result.parts.items()
    ]
    if result.cautions:
        blocks.append(Text(" ".join(result.cautions), lead="When not to trust it."))
    if result.skipped:
        reasons = [Text(why, lead=f"{name.capitalize()}.") for name, why in result.skipped.items()]
        blocks.append(Group(f"Skipped: {', '.join(result.skipped)}", reasons, is_folded=True))
    warnings = [text for name in _PLAIN_PARTS if name in result for text in result[name].cautions]
    statements = [*_noise(study, result), *(Statement("caution", text) for text in warnings)]
    return Section(blocks, statements)


def _noise(study: Study, result: Audit) -> list[Statement]:
    if "stability" not in result:
        return []
    part = result["stability"]
    ladder = [row for row in part.rows if row["corruption"] == "noise"]
    stood = next((n for n, row in enumerate(ladder) if row["agreement"] < STEADY), len(ladder))

    def level(row: dict[str, Any]) -> str:
        return f"{100 * row['severity']:g}%"

    first = ladder[max(stood - 1, 0)]
    stay = "stay the same" if study.classes is not None else "hardly move"
    text = (
        f"With random noise of {level(first)} of the signal's usual variation, "
        f"{percent(first['agreement'])} of {part.cases} answers {stay}"
    )
    if 0 < stood < len(ladder):
        text += f"; at {level(ladder[stood])}, {percent(ladder[stood]['agreement'])} do"
    figure = f"{'up to' if stood else 'under'} {level(first)}"
    if stood == len(ladder):
        figure = f"at least {level(first)}"
    faults = [Statement("noise", _without_deviations(caution)) for caution in part.cautions]
    if not stood:
        faults.append(Statement("caution", "Even the slightest noise tried changes its answers."))
    return [Statement("noise", f"{text}.", figure), *faults]


def _without_deviations(text: str) -> str:
    """The overview has no jargon."""
    size = r"([\d.]+) standard deviations?"
    return re.sub(size, lambda found: f"{100 * float(found[1]):g}% of that variation", text)
