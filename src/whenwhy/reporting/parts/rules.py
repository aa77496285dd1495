"""Rules for the whole model."""

import re
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from whenwhy.explanations import drawing, rules_words
from whenwhy.explanations.rules import Rules
from whenwhy.explanations.rules_plot import plot_tree, tree_height
from whenwhy.explanations.wording import percent
from whenwhy.reporting.content import Block, Card, Group, Section, Statement, Text, Verdict
from whenwhy.reporting.pictures import picture
from whenwhy.reporting.study import Study

# Later rounds gain little, and a report should be quick.
_ROUNDS = 5
_MOST_TESTED = 2_000
_RULES_IN_OVERVIEW = 2


def section(study: Study) -> Section:
    rules = _find(study)
    standing = rules_words.standing(rules)
    lead = "Close to the model." if rules.is_reliable else "Do not rely on these rules."
    guide = " Start at A, and follow yes or no until you reach a rule." if rules.depth else ""
    figure = Figure((drawing.WIDTH, tree_height(rules, with_heading=False)))
    written_out = [
        Text(f"Rule {turn + 1}: {rule.words(rules.examples)}. {rules_words.record(rules, turn)}")
        for turn, rule in enumerate(rules.rules)
    ]
    tree = picture(plot_tree(rules, figure, with_heading=False), "The rules, written out below")
    blocks: list[Block] = [
        Text(f"A small tree that imitates the model from rises, falls, peaks and troughs.{guide}"),
        Verdict(rules.is_reliable, lead, standing),
    ]
    if not rules.is_reliable:
        blocks.append(Group("The rules, all the same", [tree, *written_out], is_folded=True))
        none = Statement("basis", "No simple rules were found that describe it well.")
        return Section(blocks, [none], summary=[standing])
    blocks += [tree, Group("Each rule written out", written_out, is_folded=True)]
    statements = [Statement("basis", text) for text in (*_widest(rules), standing)]
    cards = [_card(rules, case) for case in range(len(study.shown))]
    return Section(blocks, statements, cards, [standing])


def _find(study: Study) -> Rules:
    """Rules that are measured on a random sample, and applied to the cases shown."""
    options = {} if "event_rules" in study.request.methods else {"rounds": _ROUNDS}
    explainer = study.request.explainer("event_rules", against=None, **options)
    explainer.within(study.context)
    count = study.affordable(_MOST_TESTED, least=50)
    tested = np.random.default_rng(study.seed).permutation(len(study.data))[:count]
    rules = explainer.explain(study.data[tested], study.target)
    shown = study.decisions[study.shown]
    return replace(
        rules, fired=rules.tree.route(shown.data.X), **study.context.result_fields(shown)
    )


def _widest(rules: Rules) -> list[str]:
    """Only the widest rule for each answer, so that two rules show two sides of the model."""
    widest = {r.outcome: r for r in sorted(rules.rules, key=lambda rule: rule.coverage or 0)}
    ranked = sorted(widest.values(), key=lambda rule: -(rule.coverage or 0))
    return [
        f"{_brief(rule.words(rules.examples))} ({percent(rule.coverage or 0)} of cases)."
        for rule in ranked[:_RULES_IN_OVERVIEW]
    ]


def _card(rules: Rules, case: int) -> Card:
    fired = rules.fired[case]
    steps = [
        _brief(condition.words(rules.data, case)) for condition in rules.rules[fired].conditions
    ]
    lines = [f"{rules_words.comparison(rules, case)}. In this case:", *(f"• {s}" for s in steps)]
    aside = rules_words.record(rules, fired, "This rule")
    return Card("The rule that it meets", "\n".join(lines), aside=aside)


def _brief(words: str) -> str:
    """Without how the curve is smoothed first, which the full rules give."""
    return re.sub(r" \((smoothed over|ignoring wiggles) [^)]*\)", "", words)
