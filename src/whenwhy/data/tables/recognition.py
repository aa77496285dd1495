"""Giving each column its role: by option, else by name, checked against its values.

No column becomes a channel while it looks like an id, a time or a label. Where two readings
remain, the error names the columns and the option that decides.
"""

from whenwhy.data.options import ReadOptions
from whenwhy.data.tables import names
from whenwhy.data.tables.long_roles import find_long_roles, time_candidates
from whenwhy.data.tables.names import key, words
from whenwhy.data.tables.roles import Roles, Search, only, quoted
from whenwhy.data.tables.steps import StepColumns, find_step_columns
from whenwhy.data.tables.table import Table
from whenwhy.errors import WhenwhyError

# With this many numbered columns and nothing against it, the numbers are steps.
_MANY_STEPS = 24


def find_roles(table: Table, options: ReadOptions) -> Roles:
    search = Search(table, options)
    roles = search.roles
    search.take_given("ignore")
    roles.static = search.take_given("static")
    roles.id, roles.time, roles.channel, roles.values = map(
        search.take_given, ("id", "time", "channel", "value")
    )
    if options.labels is None:
        roles.label = search.take_given("label")
    if search.is_open("channel") and options.rows not in ("cases", "steps"):
        roles.channel = search.take(only("channel", _channel_columns(search)))
    if search.lacks_labels:
        roles.label = search.take(only("label", search.where(names.names_a_label)))
    elif options.labels is not None and (own := search.take(search.where(names.names_a_label))):
        table.notes.append(f"Left out {quoted(own)}, since the labels come from elsewhere.")
    headed = search.where(lambda name: table.has_header and not names.is_unnamed(name))
    steps = find_step_columns(headed, options.dates)
    if steps and 2 * len(steps.names) < len(search.free) - 3:
        steps = None  # a few numbered names among many others
    if _time_runs_along_rows(search, steps):
        _find_wide_roles(search, steps)
    else:
        find_long_roles(search)
    if search.free and (options.channels is None or roles.rows != "steps"):
        may_be_labels = search.lacks_labels and search.of_kind("text") and not options.forecasts
        hint = " If one holds the labels, name it with label=." if may_be_labels else ""
        table.notes.append(f"Left out the column(s) {quoted(search.free)}.{hint}")
    return roles


def _channel_columns(search: Search) -> list[str]:
    has_value = bool(search.roles.values or search.named(names.VALUES))
    ids = search.roles.id or search.where(names.names_an_id)

    def names_channels(name: str) -> bool:
        if search.table.kind(name) == "text":
            return has_value or not ids or not search.seen.is_fixed_within(name, ids)
        is_index = has_value or key(name) in ("channel", "dim", "dimension")
        return is_index and search.seen.is_discrete(name) and not search.seen.is_unique(name)

    found = search.where(lambda name: key(name).removesuffix("name") in names.CHANNELS)
    if has_value and not found:
        found = search.where(lambda name: key(name).removesuffix("id") in names.CHANNELS)
    return list(filter(names_channels, found))


def _time_runs_along_rows(search: Search, steps: StepColumns | None) -> bool:
    roles, options = search.roles, search.options
    if options.rows is not None:
        return options.rows in ("cases", "channels")
    if steps is None or roles.time or roles.values:
        return False
    ids = roles.id or search.where(names.names_an_id)
    prefixes = {words(prefix)[-1] for prefix in steps.groups}
    says_steps, are_many = prefixes <= names.STEP_PREFIXES, len(steps.names) >= _MANY_STEPS
    groups = ids or search.named(names.LIKELY_IDS)
    has_time = bool(time_candidates(search, groups, set(steps.names)))
    if ids and search.seen.is_unique(*ids, *roles.channel):
        return not has_time or says_steps or prefixes == {""}
    if has_time:  # t1 and t2 are then thermometers, but hour_0 to hour_23 are the row's day
        return steps.are_dated or (says_steps and (are_many or prefixes != {"t"}))
    if prefixes & names.CHANNEL_PREFIXES:
        return False
    if says_steps or steps.are_dated or roles.channel:
        return True
    if options.window or (ids and not are_many and prefixes != {""}):
        return False
    if not ids and (are_many or prefixes == {""}):
        return True
    raise WhenwhyError(
        f'the columns {quoted(steps.names)} could be steps or channels. Give rows="cases" if each '
        'row is a series, or rows="steps" if each row is a moment.'
    )


def _find_wide_roles(search: Search, steps: StepColumns | None) -> None:
    roles, seen = search.roles, search.seen
    if search.options.rows == "channels" and not roles.channel:
        raise WhenwhyError("name the column that holds the channels' names with channel=.")
    roles.rows = "channels" if roles.channel else "cases"
    search.take(steps.names if steps else [])
    if search.lacks_labels:
        roles.label = search.take(only("label", search.named(names.LIKELY_LABELS)))
    if search.is_open("id"):
        named = search.where(names.names_an_id)
        likely = search.named(names.LIKELY_IDS | names.ROW_NUMBERS) + search.of_kind("text", "date")
        likely += filter(seen.is_discrete, search.where(names.is_unnamed))
        unique = [
            n for n in named + likely if seen.is_full(n) and seen.is_unique(n, *roles.channel)
        ]
        roles.id = search.take(unique[:1] or (named if roles.channel else []))
    if search.lacks_labels:
        texts = [name for name in search.of_kind("text") if not names.names_an_id(name)]
        classes = [name for name in texts if seen.is_full(name) and seen.looks_like_classes(name)]
        roles.label = search.take(only("label", classes))
    search.take_row_numbers()
    rest = search.measurements()
    roles.steps = steps or StepColumns({"": search.take(rest)})
    if steps and rest and search.lacks_labels:
        raise WhenwhyError(
            f"beside the steps, it has the column(s) {quoted(rest)}. Say what they are with "
            "label=, id= or ignore=."
        )
    if not roles.steps.names:
        raise WhenwhyError("no column holds numbers.")
    if roles.channel and not roles.id and not seen.is_unique(*roles.channel):
        raise WhenwhyError("name the column that says which case a row is of with id=.")
