"""`Rules` in sentences."""

from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.data.dataset import counted
from whenwhy.data.filling import filling_in_words
from whenwhy.explanations.rule_tree import Split
from whenwhy.explanations.wording import class_name, number, percent, predicted

if TYPE_CHECKING:
    from whenwhy.explanations.rules import Rules


def describe_rules(rules: "Rules") -> str:
    lines = [standing(rules)]
    for position, rule in enumerate(rules.rules):
        if len(rule) < 2:
            lines.append(f"Rule {position + 1}: {rule.words(rules.examples)}.")
        else:
            lines.append(
                f"Rule {position + 1}: The model says {rule.outcome_in_words} if all of these hold:"
            )
            lines += [f"  {key}: {c.words(rules.examples)}" for key, c in path(rules, position)]
        lines.append(f"  {record(rules, position)}")
    return "\n".join(filter(None, [*lines, _left_out(rules), filling_in_words(rules.data)]))


def _left_out(rules: "Rules") -> str:
    """Rare classes hardly lower fidelity, and may be the ones that matter."""
    is_left = ~np.isin(rules.prediction, [rule.outcome for rule in rules.rules])
    if rules.classes is None or not is_left.any():
        return ""
    names = " or ".join(map(class_name, np.unique(rules.prediction[is_left]).tolist()))
    share = percent(is_left.mean())
    return f"No rule leads to {names}, the model's answer for {share} of the cases."


def standing(rules: "Rules") -> str:
    """How far the rules can be believed."""
    return f"{_fidelity(rules)} {_verdict(rules)}".rstrip()


def _fidelity(rules: "Rules") -> str:
    count, n = len(rules.measured.coverage), (rules.estimated or rules.measured).n
    subject, s = counted(count, "rule"), "s" * (count == 1)
    unseen = f"{n:,} series that played no part in finding {'it' if s else 'them'}"
    if rules.estimated:
        subject, s = f"Rules found like {'this one' if s else f'these {count}'}", ""
        unseen = f"{n:,} series that were held back from the search"
    if rules.classes is None:
        share = percent(max(rules.fidelity, 0))
        return (
            f"{subject} account{s} for {share} of the variance in the model's output on {unseen}."
        )
    return (
        f"{subject} agree{s} with the model on {percent(rules.fidelity)} of {unseen}. Always "
        f"guessing its commonest class would agree on {percent(rules.baseline_fidelity)}."
    )


def _verdict(rules: "Rules") -> str:
    if rules.baseline_fidelity == 1:
        return "The model gave all these series one answer, so they cannot show what it goes by."
    if rules.is_reliable:
        return ""
    if not (rules.estimated or rules.measured).is_telling:
        return "That is too few series to tell whether the rules can be relied on."
    return "The rules miss too much of what the model goes by to be relied on."


def record(rules: "Rules", position: int, subject: str = "It") -> str:
    """One rule's coverage and precision."""
    coverage, precision = rules.measured.coverage[position], rules.measured.precision[position]
    series = "series that it was fitted to" if rules.estimated else "unseen series"
    if not coverage:
        return f"{subject} covers none of the {series}."
    text = f"{subject} covers {percent(coverage)} of the {series}"
    if rules.classes is None:
        return f"{text}, and is off the model's value by {number(precision)} on average."
    return f"{text}, and the model agrees on {percent(precision)} of those."


def path(rules: "Rules", position: int) -> list[tuple[str, Any]]:
    """The letter of each question on the way to a rule, and its condition as the rule has it."""
    letters = {id(condition): key for key, condition in rules.conditions.items()}
    node, steps = rules.tree, []
    for condition in rules.rules[position].conditions:
        assert isinstance(node, Split)
        steps.append((letters[id(node.condition)], condition))
        node = node.no if condition.is_negated else node.yes
    return steps


def comparison(rules: "Rules", case: int) -> str:
    """Such as "Rule 3 says abnormal, and the model agrees"."""
    rule, answer = rules.rules[rules.fired[case]], rules.prediction[case]
    text = f"Rule {rules.fired[case] + 1} says {rule.outcome_in_words}"
    if rule.is_numeric:
        return f"{text}, which is {number(abs(answer - rule.outcome))} from the model's value"
    return (
        f"{text}, {'and the model agrees' if rule.outcome == answer else 'but the model disagrees'}"
    )


def describe_case(rules: "Rules", case: int) -> str:
    steps = path(rules, rules.fired[case])
    lines = [f"{predicted(rules, case)}. {comparison(rules, case)}."]
    lines += [f"{key}: {condition.with_evidence(rules.data, case)}." for key, condition in steps]
    lines.append(record(rules, rules.fired[case], "This rule"))
    return "\n".join([*lines, standing(rules)])
