"""What people said about cases, in a SQLite file, and its way back into a `Dataset`."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.labels import distinct_labels, find_label
from whenwhy.data.marks import Mark
from whenwhy.data.seen import case_keys
from whenwhy.errors import WhenwhyError
from whenwhy.storage import PathLike, check_writable

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"wwfb")
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS feedback (
    entry INTEGER PRIMARY KEY,
    saved_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    series INTEGER NOT NULL,  -- the fingerprint of the case's values
    case_id TEXT NOT NULL,
    prediction TEXT NOT NULL,
    agrees INTEGER,
    label TEXT NOT NULL,  -- JSON
    output INTEGER NOT NULL,
    comment TEXT NOT NULL,
    marks TEXT NOT NULL  -- JSON
);
CREATE INDEX IF NOT EXISTS by_series ON feedback (series);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_LATEST = """
SELECT series, prediction, agrees, label, output, comment, marks FROM feedback
WHERE entry IN (SELECT max(entry) FROM feedback WHERE :series IS NULL OR series = :series
                GROUP BY series, output)
ORDER BY entry
"""


@dataclass(frozen=True)
class Feedback:
    """All that was said about one case.

    Attributes:
        prediction: the answer that the person saw, which `agrees` is about.
        label: the right class; or the right value of a regressor's `output`.
        corrections: as read from the file, the latest `label` for each output that has one.
    """

    prediction: str = ""
    agrees: bool | None = None
    label: Any = None
    output: int = 0
    comment: str = ""
    marks: tuple[Mark, ...] = ()
    corrections: dict[int, Any] = field(default_factory=dict, compare=False)


class FeedbackStore:
    """Each save adds a row and is on disk when it returns. A case's latest row counts.

    Cases are known by their values: ids are often mere positions, which two splits share.
    """

    def __init__(self, path: PathLike, *, create: bool = False) -> None:
        self.path = Path(path)
        if create:
            check_writable(path)
        elif not self.path.is_file():
            raise WhenwhyError(f"There is no feedback file {path}. `whenwhy serve` writes one.")
        with self._connection() as database:
            if create and not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                database.executescript(_SCHEMA)
            if database.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
                raise WhenwhyError(f"{path} is not a whenwhy feedback file. Name another file.")
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise WhenwhyError(f"{path} comes from a newer whenwhy. Upgrade to open it.")

    def save(self, case: Dataset, feedback: Feedback) -> None:
        """Record what is now said about a `Dataset` of one case."""
        for mark in feedback.marks:
            mark.check_fits(case.X[0].shape, case.ids[0])
        row = asdict(feedback) | {"series": case_keys(case).item(), "case_id": str(case.ids[0])}
        del row["corrections"]
        # sqlite3 would store NumPy's numbers as bytes.
        row |= {name: int(row[name]) for name in ("agrees", "output") if row[name] is not None}
        row |= {name: json.dumps(row[name], default=np.generic.item) for name in ("label", "marks")}
        names, values = ", ".join(row), ", ".join(f":{name}" for name in row)
        with self._connection() as database:
            database.execute(f"INSERT INTO feedback ({names}) VALUES ({values})", row)

    def about(self, case: Dataset) -> Feedback:
        series = case_keys(case).item()
        return self.latest(series).get(series, Feedback())

    def latest(self, series: int | None = None) -> dict[int, Feedback]:
        """The feedback on every case, or on one, by the fingerprint of its values."""
        with self._connection() as database:
            rows = database.execute(_LATEST, {"series": series})
            entries = [(key, _feedback(*columns)) for key, *columns in rows]
        said: dict[int, Feedback] = {}
        for key, last in entries:
            own = {} if last.label is None else {last.output: last.label}
            said[key] = replace(last, corrections=said.get(key, last).corrections | own)
        return said

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is committed whole or not at all."""
        try:
            with closing(sqlite3.connect(self.path.absolute())) as database, database:
                yield database
        except WhenwhyError:
            raise
        except (sqlite3.Error, TypeError, ValueError) as error:  # the last two from damaged rows
            raise WhenwhyError(
                f"Cannot use the feedback file {self.path} ({error}). Check that whenwhy wrote it, "
                "and that its folder is writable and has room."
            ) from error


def _feedback(
    prediction: str, agrees: int | None, label: str, output: int, comment: str, marks: str
) -> Feedback:
    stretches = tuple(Mark(**mark) for mark in json.loads(marks))
    verdict = None if agrees is None else bool(agrees)
    return Feedback(prediction, verdict, json.loads(label), int(output), comment, stretches)


def feedback_on(data: Dataset, path: PathLike) -> dict[int, Feedback]:
    """What the file says about cases of `data`, by their positions."""
    said = FeedbackStore(path).latest()
    return {case: said[key] for case, key in enumerate(case_keys(data).tolist()) if key in said}


def with_feedback(data: Dataset, path: PathLike) -> Dataset:
    """`data` with the file's marks, and with its corrections where `data` has labels."""
    said = feedback_on(data, path)
    marks = [list(own) for own in data.marks or [[]] * len(data)]
    for case, feedback in said.items():
        marks[case] += [mark for mark in feedback.marks if mark not in marks[case]]
    corrections = {case: entry for case, entry in said.items() if entry.corrections}
    if data.y is None or not corrections:
        return data.but(marks=marks)
    correct = _correct_labels if data.task == "classification" else _correct_values
    return data.but(marks=marks, y=correct(data.y, corrections))


def _correct_labels(y: np.ndarray, corrections: dict[int, Feedback]) -> np.ndarray:
    """In the data's own spelling, which may differ from the model's."""
    labels, known = y.tolist(), distinct_labels(y)
    for case, feedback in corrections.items():
        position = find_label(feedback.label, known)
        labels[case] = feedback.label if position is None else known[position].item()
    return np.array(labels)


def _correct_values(y: np.ndarray, corrections: dict[int, Feedback]) -> np.ndarray:
    values = y.reshape(len(y), -1).copy()
    for case, feedback in corrections.items():
        for output, value in feedback.corrections.items():
            if isinstance(value, str) or output >= values.shape[1]:
                raise WhenwhyError(
                    f"The feedback sets output {output} of a case to {value!r}, which does not "
                    "fit this data's targets. Check that they belong together."
                )
            values[case, output] = value
    return values.reshape(y.shape)
