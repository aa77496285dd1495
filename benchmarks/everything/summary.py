"""The record as Markdown: a table for each family, and the cells that fall short."""

from benchmarks.everything.measuring import LIMIT_SECONDS
from benchmarks.tables import print_table

FAMILIES = ("methods", "models", "readers", "commands")
# Ten times the input may take this many times as long, which leaves room for noise and caches.
MOST_GROWTH = 15
TOO_SHORT_TO_JUDGE = 0.05


def _seconds(cell):
    if not cell or "refused" in cell:
        return "–"
    if cell["seconds"] is None:
        return f">{LIMIT_SECONDS} s"
    milliseconds = float(f"{1000 * cell['seconds']:.2g}")
    return f"{milliseconds:g} ms" if milliseconds < 1000 else f"{milliseconds / 1000:g} s"


def _ratio(cell):
    if cell and cell.get("seconds") and "peer" in cell:
        return cell["peer seconds"] / cell["seconds"]
    return None


def _times(cell):
    if (ratio := _ratio(cell)) is None:
        return "–"
    return f"{'>' * cell['peer gave up']}{ratio:.{0 if ratio > 10 else 1 if ratio > 0.1 else 2}f}×"


def _pair(cells):
    if _seconds(cells[0]) == "–":
        return "–"
    beside = f" ({', '.join(map(_times, cells))})" if _ratio(cells[0]) else ""
    return ", ".join(map(_seconds, cells)) + beside


def _span(times):
    return " to ".join(_seconds({"seconds": end(times)}) for end in (min, max))


def _rows(family):
    for name, row in family.items():
        cells = [cell for pair in row["cells"].values() for cell in pair if cell]
        fits = [cell["fit"] for cell in cells if cell.get("fit")]
        yield {
            "": f"`{name}`",
            "peer": next((cell["peer"] for cell in cells if "peer" in cell), ""),
            "command": _seconds(row["command"]),
            "first call": _seconds(row.get("first call") and {"seconds": row["first call"]}),
            **({"fit": _span(fits)} if fits else {}),
            **{title: _pair(pair) for title, pair in row["cells"].items()},
            "peak, MB": round(max((cell.get("megabytes", 0) for cell in cells), default=0)),
        }


def _shortfalls(rows):
    for family in rows.values():
        for name, row in family.items():
            slow, steep = [], []
            for title, (first, tenfold) in row["cells"].items():
                for label, cell in ((title, first), (f"{title} ×10", tenfold)):
                    if _ratio(cell) and _ratio(cell) < (cell["target"] or 0):
                        slow.append(f"{label} {_times(cell)}")
                    if cell and cell.get("seconds", 0) is None:
                        steep.append(f"{label} over {LIMIT_SECONDS} s")
                for part, label in (("seconds", title), ("fit", f"fit on {title}")):
                    seconds = (tenfold or {}).get(part) or 0
                    if seconds > max(TOO_SHORT_TO_JUDGE, MOST_GROWTH * (seconds and first[part])):
                        steep.append(f"{label} {seconds / first[part]:.0f}-fold")
            if slow or steep:
                yield {
                    "": f"`{name}`",
                    "under its target": ", ".join(slow),
                    "growth": ", ".join(steep),
                }


def print_tables(rows):
    print_table("Rows that fall short", _shortfalls(rows))
    for family in filter(rows.get, FAMILIES):
        print_table(family.capitalize(), _rows(rows[family]))
