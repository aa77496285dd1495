"""The roles in a table whose time runs down the columns."""

from whenwhy.data.tables import names
from whenwhy.data.tables.names import key
from whenwhy.data.tables.roles import Search, only, quoted
from whenwhy.errors import WhenwhyError


def find_long_roles(search: Search) -> None:
    roles = search.roles
    if not roles.channel and not roles.values:
        roles.values = search.take_given("channels")
    if search.is_open("id"):
        roles.id = search.take(_id_column(search))
    if not roles.values:
        roles.values = search.take(_lone_series(search))
    if search.is_open("time"):
        roles.time = search.take(_time_columns(search))
    search.take_row_numbers()
    if search.lacks_labels:
        likely = [name for name in search.named(names.LIKELY_LABELS) if _is_label(search, name)]
        roles.label = search.take(only("label", likely))
    if roles.channel:
        roles.rows = "values"
        roles.unit = search.take([n for n in search.of_kind("text") if key(n) in names.UNITS][:1])
        if not roles.values:
            found = search.named(names.VALUES) or search.measurements()
            roles.values = search.take(only("value", found))
        _refuse_missed_keys(search, search.free)
    elif search.options.rows == "values":
        raise WhenwhyError("name the column that holds the channels' names with channel=.")
    elif not roles.values:
        roles.values = search.take(search.measurements())
        _check_channels(search)
    if not roles.values:
        raise WhenwhyError(f"none of its columns ({quoted(search.table.names)}) holds values.")


def _id_column(search: Search) -> list[str]:
    seen = search.seen

    def is_likely(name: str) -> bool:
        if key(name) in names.UNITS and search.roles.channel and search.table.kind(name) == "text":
            return False
        is_key = search.table.kind(name) == "text" or seen.dwells(name)
        return is_key and seen.count(name) > 1

    found = [*search.where(names.names_an_id), *filter(is_likely, search.named(names.LIKELY_IDS))]
    found = [n for n in found if not seen.is_unique(n) and search.table.kind(n) != "empty"]
    finest = max(found, key=seen.count, default=None)
    if finest is not None and seen.count(finest) == seen.count(*found):
        return [finest]
    return only("id", found)


def _lone_series(search: Search) -> list[str]:
    """The only column beside the times is the series, even if it rises as they do."""
    rest = [n for n in search.of_kind("number", "text", "empty") if not names.names_a_time(n)]
    is_lone = len(rest) == 1 and search.table.kind(rest[0]) == "number"
    return rest if is_lone and not names.names_a_key(rest[0]) else []


def time_candidates(search: Search, ids: list[str], skip: set[str]) -> list[str]:
    """Dates and clocks, columns named as times, and those half named so that act as times."""
    kind, within = search.table.kind, ids + search.roles.channel
    free = search.where(lambda name: name not in skip and kind(name) != "empty")
    dated = [name for name in free if kind(name) in ("date", "clock")]
    calendar = [name for name in free if key(name) in names.CALENDAR]
    if not dated and {"year", "month"} <= set(map(key, calendar)):
        return calendar
    sure = [name for name in free if name in dated or names.names_a_time(name)]
    likely = [n for n in free if n not in sure and names.hints_at_time(n)]
    acts_as_time = search.seen.ticks if sure else search.seen.orders
    acting = [name for name in likely if acts_as_time(name, within)]
    if dated:
        acting += [name for name in calendar if name not in acting + sure]
    return sure + acting or [name for name in free if name == "t"]


def _time_columns(search: Search) -> list[str]:
    roles, seen, kind = search.roles, search.seen, search.table.kind
    found = time_candidates(search, roles.id, set())
    if len(found) > 1 and all(key(name) in names.CALENDAR for name in found):
        return found
    days = [name for name in found if kind(name) == "date" or key(name) == "date"]
    clocks = [name for name in found if kind(name) == "clock"]
    if len(days) == len(clocks) == 1 and seen.holds_whole_days(*days):
        chosen = days + clocks
    else:
        moving = [name for name in found if not seen.is_fixed_within(name, roles.id)]
        telling = [name for name in moving if seen.is_unique(name, *roles.id, *roles.channel)]
        left = telling or moving or found
        named = [name for name in left if names.names_a_time(name)]
        chosen = only("time", [name for name in left if name in days] or named or left)
    if spare := search.take([name for name in found if name not in chosen]):
        search.table.notes.append(f"Left out the further time column(s) {quoted(spare)}.")
    return chosen


def _is_label(search: Search, name: str) -> bool:
    roles = search.roles
    is_axis = key(name) == "y" and search.named(frozenset("xz"))
    is_the_series = search.of_kind("number") == [name] and not roles.values
    if is_axis or is_the_series or search.options.forecasts:
        return False
    if roles.id and search.seen.is_fixed_within(name, roles.id):
        return True
    return search.seen.looks_like_classes(name)


def _check_channels(search: Search) -> None:
    """Stop at, or point out, a column that behaves like an id, a time or a label."""
    roles, seen, options = search.roles, search.seen, search.options
    is_free_form = not (roles.time or roles.id or options.given("rows", "window"))
    if is_free_form and (ids := list(filter(names.names_an_id, roles.row_number))):
        raise WhenwhyError(
            f'{quoted(ids)} differs in every row, and no column holds times. Give rows="cases" if '
            'each row is a series, or rows="steps" if each row is a moment.'
        )
    texts = [name for name in search.of_kind("text") if seen.is_full(name)]
    suspects = seen.orderly(roles.values, roles.id) if len(roles.values) > 1 else []
    _refuse_missed_keys(search, texts + suspects)
    mixing = [n for n in texts if seen.looks_like_classes(n) and not seen.dwells(n)]
    if mixing and len(roles.values) == 1 and not options.given("rows", "channel"):
        raise WhenwhyError(
            f"{quoted(mixing)} may say what each value is of. Name it with channel=, id=, label= "
            "or ignore=."
        )
    fixed = [n for n in suspects if roles.id and seen.is_fixed_within(n, roles.id)]
    fixed = [name for name in fixed if seen.count(name) > 1]
    if fixed and search.lacks_labels and not options.forecasts:
        raise WhenwhyError(
            f"{quoted(fixed)} never changes within a case, so it may be the label. Name it with "
            "label=, static= or ignore=. If it is a channel, list the channels with channels=."
        )
    counters = [name for name in suspects if seen.ticks(name, roles.id)]
    for odd, habit in ((counters, "only counts up"), (fixed, "never changes within a case")):
        if odd:
            note = f"{quoted(odd)} {habit}, yet is read as a channel. To drop it, give ignore=."
            search.table.notes.append(note)


def _refuse_missed_keys(search: Search, columns: list[str]) -> None:
    """A time or an id may go by a name that we do not know."""
    roles, seen = search.roles, search.seen
    if not roles.time and search.is_open("time"):
        within = roles.id + roles.channel
        if clocks := [name for name in columns if seen.climbs(name, within)]:
            raise WhenwhyError(
                f"{quoted(clocks)} only ever rises, as a time does. Name it with time= or ignore=, "
                'or give time="none".'
            )
    if not roles.id and search.is_open("id"):
        # In a timed recording, a number that changes once is more likely a switch.
        least = {n: 3 if roles.time and search.table.kind(n) == "number" else 2 for n in columns}
        if blocked := [name for name in columns if seen.blocks(name) >= least[name]]:
            raise WhenwhyError(
                f"{quoted(blocked)} changes only from one block of rows to the next, as an id or "
                'a label does. Name it with id=, label= or ignore=, or give id="none" for one '
                "recording."
            )
