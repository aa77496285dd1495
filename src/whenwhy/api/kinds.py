"""The fixed table of classes that a saved file may name, and of those offered as `ww.NAME`."""

from whenwhy.api.registry import METHODS
from whenwhy.models import MODELS


def _by_class(modules: dict[str, list[str]]) -> dict[str, str]:
    return {name: f"whenwhy.{module}" for module, names in modules.items() for name in names}


EXPLAINERS = {class_name: f"whenwhy.{module}" for module, class_name in METHODS.values()}
RESULTS = _by_class(
    {
        "evaluation.review": ["ReviewSheet"],
        "explanations.attribution": ["Attribution"],
        "explanations.class_maps": ["ClassMaps"],
        "explanations.comparison": ["Comparison"],
        "explanations.counterfactuals": ["Counterfactuals"],
        "explanations.evaluation": ["Evaluation"],
        "explanations.filters": ["FilterSurvey", "FilterViews"],
        "explanations.highlights": ["Highlights"],
        "explanations.inversion": ["Inversion"],
        "explanations.lasts": ["LastsExplanation"],
        "explanations.local_rules": ["LocalRules"],
        "explanations.narrative": ["Narrative"],
        "explanations.neighbours": ["Neighbours"],
        "explanations.periods": ["PatternLibrary", "Periods"],
        "explanations.readable": ["ReadableModels"],
        "explanations.rules": ["Rules"],
        "explanations.sparsified": ["Sparsified"],
        "explanations.spectrum": ["Spectrum"],
        "trust.result": ["Audit"],
    }
)
# Not offered as `ww.NAME`: parts of other objects, and what `ww.models` and `ww.trust` give.
_OTHERS = _by_class(
    {
        "data.dataset": ["Dataset"],
        "data.forecasts": ["Roles"],
        "data.marks": ["Mark"],
        "explainers.student.trained": ["TrainedStudent"],
        "explanations.class_maps": ["ClassMap"],
        "explanations.comparison": ["Entry"],
        "explanations.conditions": ["Rule"],
        "explanations.event_conditions": ["EventsInCluster", "EventsInRange"],
        "explanations.focus": ["Focus"],
        "explanations.forecasts.accuracy": ["ForecastAccuracy"],
        "explanations.forecasts.attention": ["AttentionSummary"],
        "explanations.forecasts.drivers": ["Drivers"],
        "explanations.forecasts.forecasts": ["Forecasts"],
        "explanations.forecasts.seasons": ["SeasonSummary", "TrendAndSeason"],
        "explanations.fuzzy_summary": ["FuzzySummary"],
        "explanations.gappy_account": ["GappyAccount"],
        "explanations.highlights": ["StudentAgreement"],
        "explanations.influence": ["InfluenceGraph"],
        "explanations.input_terms": ["InputWeights", "TermsAccount"],
        "explanations.measures": ["Measure"],
        "explanations.patterns": ["Pattern", "Patterns"],
        "explanations.prototypes": ["PrototypeAccount", "Prototypes"],
        "explanations.readable": ["Contender"],
        "explanations.rule_base": ["RuleBase", "Scale", "Variable", "Verdict"],
        "explanations.rule_tree": ["Leaf", "Split"],
        "explanations.rules": ["Agreement"],
        "explanations.segment_conditions": ["SegmentKept", "SegmentStatistic"],
        "explanations.sparsified": ["SparsityCheck"],
        "explanations.subsequences": ["ContainsPattern", "ContainsShapelet"],
        "explanations.usual": ["UsualRange"],
        "models.autoencoder": ["Autoencoder"],
        "models.fuzzy.clock": ["Clock"],
        "models.fuzzy.features": ["Features"],
        "models.fuzzy.vocabulary": ["Vocabulary"],
        "models.patterns.cuttings": ["Cutting"],
        "models.patterns.spelling": ["Spelling"],
        "shapes.raster": ["Canvas"],
        "trust.abstaining": ["Abstaining"],
        "trust.conformal": ["Conformal"],
        "trust.defence": ["LeaveOut"],
        "trust.result": ["AuditPart"],
    }
)

PUBLIC = EXPLAINERS | RESULTS
SAVED = PUBLIC | MODELS | _OTHERS
