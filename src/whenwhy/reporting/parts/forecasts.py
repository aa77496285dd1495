"""A forecaster's accuracy beside simple forecasts, and which lags drove which step ahead."""

from whenwhy.api.forecasts import forecasts_of, method_for_lags, spread_evenly, steps_ahead
from whenwhy.data.dataset import counted
from whenwhy.evaluation import deletion_check
from whenwhy.explanations.forecasts.accuracy import MODEL
from whenwhy.explanations.wording import number
from whenwhy.reporting import cards
from whenwhy.reporting.content import Block, Card, Section, Statement, Table, Text
from whenwhy.reporting.pictures import picture_of
from whenwhy.reporting.study import Study
from whenwhy.trust.track_record import TrackRecord

_SAMPLE, _CHECKED = 16, 6
_SHORT_OF_PROMISE = 0.05


def accuracy(study: Study) -> Section:
    result = _record(study).accuracy()
    if result is None:
        text = "The outcomes are not known, so these forecasts cannot be scored."
        if study.data.y is not None:
            text = (
                "No accuracy is given, because the model may have been trained on these very "
                "dates. Say where its training ended (--test-from DATE) to get one."
            )
        return Section([Text(text)], [Statement("right", text)], summary=[text])
    rows = [
        [name[0].upper() + name[1:], *map(number, (e.mean(), squared.mean() ** 0.5, e[0], e[-1]))]
        for (name, e), squared in zip(
            result.mean_errors.items(), result.squared_errors.values(), strict=True
        )
    ]
    header = ["Forecaster", "Mean error", "Root mean square", "At the first step", "At the last"]
    blocks: list[Block] = [Text(result.describe()), Table(header, rows)]
    blocks.append(picture_of(result, "Errors and coverage for each step ahead"))
    figure = f"off by {study.in_words(result.overall[MODEL])}"
    statements = [
        Statement("right", text, figure) for text in (result.comparison(), result.intervals())
    ]
    if result.unbeaten:
        statements.append(Statement("caution", result.warning()))
    if result.coverage.mean() < result.promise - _SHORT_OF_PROMISE:
        statements.append(
            Statement("caution", "Its intervals hold fewer outcomes than they should.")
        )
    return Section(blocks, statements, summary=[result.describe()])


def drivers(study: Study) -> Section:
    name, options = method_for_lags(study.explainer.name, study.context, study.data)
    record, explainer = _record(study), study.fit(name, **options)
    steps, sample = steps_ahead(record.roles.horizon), study.affordable(_SAMPLE, least=4)
    typical = forecasts_of(explainer, record, spread_evenly(study.data, sample), steps)
    general, shown = typical.drivers(), forecasts_of(explainer, record, study.shown, steps)
    some = spread_evenly(typical.data, _CHECKED)
    checks = [
        check
        for step in steps
        for check in deletion_check.check_maps(study.context, typical.at(step)[some], study.seed)
    ]
    held = sum(check.held_up for check in checks)
    tally = f"{held} of the {counted(len(checks), 'map')} that were tested held up."
    verdict = cards.tally_verdict(checks, tally)
    blocks: list[Block] = [
        Text(
            f"Each variable's and each lag's share of the evidence by "
            f"{cards.spoken(general.method)}, over {counted(general.count, 'forecast')} spread "
            "over the test period."
        ),
        verdict,
        Text(general.describe()),
        picture_of(general, "Variables against lags, for each step ahead"),
    ]
    ends = [general.sentence(turn) for turn in sorted({0, len(steps) - 1}) if verdict.passed]
    alt = "The forecast, above what drove each step of it"
    own = [
        Card(
            "The forecast, and what drove it",
            "\n".join(shown.sentences(case)),
            aside=shown.baseline(case),
            picture=picture_of(shown[case], alt) if case < cards.MOST_PICTURES else None,
        )
        for case in range(len(shown))
    ]
    scope = [f"What follows is about {study.output_name}."] if len(steps) > 1 else []
    return Section(blocks, [Statement("basis", text) for text in ends], own, ends + scope)


def _record(study: Study) -> TrackRecord:
    return TrackRecord(study.context, study.data, study.decisions.outputs)
