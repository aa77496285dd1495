"""What a model that explains itself says of its whole self, and whether its maps bear that out."""

from whenwhy.evaluation import deletion_check
from whenwhy.explainers.internals.intrinsic import explains_itself
from whenwhy.reporting import cards
from whenwhy.reporting.content import Block, Card, Section, Statement, Text
from whenwhy.reporting.pictures import picture_of
from whenwhy.reporting.study import Study


def section(study: Study) -> Section:
    model = study.context.model
    if not explains_itself(model):
        return Section()
    summary = model.summary()
    accounts = study.fit("intrinsic").explain(study.data[study.shown], study.target)
    checks = deletion_check.check_maps(study.context, accounts, study.seed)
    held = sum(check.held_up for check in checks)
    tally = f"Its own account held up in {held} of the {len(checks)} cases shown."
    words = summary.describe().splitlines()
    blocks: list[Block] = [
        cards.tally_verdict(checks, tally),
        *map(Text, words),
        picture_of(summary, words[0]),
    ]
    own = [
        Card("Its own account", accounts[case].describe(), verdict=cards.verdict_of(check))
        for case, check in enumerate(checks)
    ]
    is_shown_already = "intrinsic" in (study.typical.method, *study.request.methods)
    statement = Statement("basis", f"The model explains itself. {tally}")
    return Section(blocks, [statement], [] if is_shown_already else own, [tally])
