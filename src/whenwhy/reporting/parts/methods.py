"""Each method on the cases shown: the user's, and those that every report has."""

from typing import Any

from whenwhy.api.registry import explainer_class
from whenwhy.data.dataset import counted
from whenwhy.evaluation import deletion_check
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.counterfactuals import Counterfactuals
from whenwhy.explanations.filters import FilterViews
from whenwhy.explanations.highlights import Highlights
from whenwhy.explanations.lasts import LastsExplanation
from whenwhy.explanations.neighbours import Neighbours
from whenwhy.explanations.periods import Periods
from whenwhy.explanations.result import CaseResult
from whenwhy.explanations.wording import percent
from whenwhy.reporting import cards
from whenwhy.reporting.content import Card, CaseLinks, Section, Statement, Text, Verdict
from whenwhy.reporting.pictures import picture_of
from whenwhy.reporting.study import Study

# Enough for a full search on a network, and a cap on the time that an opaque model takes.
CHANGE_BUDGET = 400
_DEFAULTS = {"counterfactual": "What would have to change", "neighbours": "Similar past cases"}
_THE_CHECK = (
    "Steps are replaced by a neutral baseline, those that the map ranks highest first, and the "
    f"model is asked again each time. The same is done in {deletion_check.TRIES} random orders: "
    "the map's own, moved to random places. A map holds up if it wears the prediction down faster "
    f"than at least {deletion_check.WINS_NEEDED} of them."
)


def titles(study: Study) -> dict[str, str]:
    """The methods to run. A named one replaces the default that gives the same kind of result."""
    named = {name: explainer_class(name).gives for name in study.request.methods}
    maps = [study.explainer.name, *study.request.map_methods]
    defaults = [name for name in _DEFAULTS if explainer_class(name).gives not in named.values()]
    others = [name for name in named if name not in maps and name != "event_rules"]
    checked = {name: f"Each map by {cards.spoken(name)}, checked" for name in maps}
    rest = {name: _DEFAULTS.get(name, cards.spoken(name)) for name in [*defaults, *others]}
    return {name: title.replace(" by auto", "") for name, title in checked.items()} | rest


def section(method: str, study: Study) -> Section:
    explainer = study.explainer
    if method != explainer.name:
        is_capped = method == "counterfactual" and method not in study.request.methods
        explainer = study.fit(method, **{"budget": CHANGE_BUDGET} if is_capped else {})
    result: Any = explainer.explain(study.data[study.shown], study.target)
    cases = range(len(study.shown))
    match result:
        case Attribution():
            return _maps(study, result, is_main=explainer is study.explainer)
        case Counterfactuals():
            changes = [cards.change_card(result, case) for case in cases]
            return Section(cards=changes, summary=[_changes_found(result)])
        case Neighbours():
            return Section(cards=[cards.similar_card(result, case) for case in cases])
        case CaseResult():
            own = [cards.any_card(result, case) for case in cases]
            is_lasts = isinstance(result, LastsExplanation)
            return Section(cards=own, summary=[_lasts_found(result)] if is_lasts else [])
    alt = f"The model, explained by {cards.spoken(method)}"
    return Section([Text(result.describe()), picture_of(result, alt)])


def _maps(study: Study, result: Attribution, is_main: bool) -> Section:
    checks = deletion_check.check_maps(study.context, result, study.seed)
    failed = [int(p) for p, check in zip(study.shown, checks, strict=True) if not check.held_up]
    tally = (
        f"{len(checks) - len(failed)} of {counted(len(checks), 'map')} by "
        f"{cards.spoken(result.method)} held up when tested on the model"
    )
    tally += "; the rest did no better than chance." if failed else "."
    section = Section(
        [Verdict(not failed, "Some failed." if failed else "All held up.", tally)],
        cards=[_card(result, case, check) for case, check in enumerate(checks)],
        summary=[tally],
    )
    if failed:
        section.blocks.append(CaseLinks(failed))
    if failed and is_main:
        cases = counted(len(checks), "case")
        warning = f"The explanation failed its check in {len(failed)} of the {cases} shown."
        section.statements.append(Statement("caution", warning))
    section.blocks += [Text(_THE_CHECK, is_aside=True), *_of_the_whole_model(result)]
    return section


def _card(result: Attribution, case: int, check: deletion_check.Check) -> Card:
    if type(result).plot is Attribution.plot:
        return cards.map_card(result, case, check)
    return cards.own_map_card(result, case, check)


def _of_the_whole_model(result: Attribution) -> list[Any]:
    match result:
        case FilterViews(survey=whole) | Periods(library=whole):
            return [Text(whole.describe()), picture_of(whole, f"The filters of {whole.layer}")]
        case Highlights():
            return [Text(result.agreement.describe())]
    return []


def _changes_found(result: Counterfactuals) -> str:
    shares = sorted(cells.any(axis=0).mean() for cells in result.changed if cells.any())
    text = (
        f"A change that alters the answer was found{cards.by_whom(result)} for {len(shares)} "
        f"of the {counted(len(result), 'case')} shown"
    )
    if not shares:
        return f"{text}."
    return f"{text}; a typical one takes {percent(shares[len(shares) // 2])} of the steps."


def _lasts_found(result: Any) -> str:
    fidelity = result.fidelity[list(map(bool, result.rules.counterfactual))]
    text = f"LASTS found rules for {len(fidelity)} of {counted(len(result), 'case')}"
    if not len(fidelity):
        return f"{text}."
    return (
        f"{text}; they agree with the model on {percent(fidelity.mean())} of fresh series nearby."
    )
