"""A blind review of maps by experts: the sheet that goes out, and the scores that come back."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from whenwhy.blackbox.deletion import moved_at_random
from whenwhy.data.dataset import Dataset
from whenwhy.data.marks import marked_cells
from whenwhy.data.series import fingerprints, stack_if_equal
from whenwhy.errors import WhenwhyError, check_count
from whenwhy.evaluation.localisation import against_truth, auprc
from whenwhy.evaluation.ratings import HIGHEST_RATING, blank_form, read_form
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.evaluation import Evaluation
from whenwhy.explanations.measures import Measure
from whenwhy.explanations.result import as_data_url
from whenwhy.explanations.wording import predicted
from whenwhy.storage import PathLike, Storable, write_whole

MOST_PICTURES = 500

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Review sheet</title>
<body style="font-family: system-ui, sans-serif; max-width: 60em; margin: 2em auto">
<h1>Review sheet</h1>
<p>Each picture colours the steps that are said to explain the model's answer. In ratings.csv, rate
each from 1 (makes no sense) to {highest} (what I would look at). If you wish, give the first and
last step of the stretch that you would look at, and its channel; copy the row for another stretch.
Some pictures are coloured at random.</p>
{pictures}
</body></html>"""


@dataclass(frozen=True, eq=False, repr=False)
class ReviewSheet(Storable):
    """The key to a sheet. Keep it, with `.save`, and send out only what `.export` writes.

    Attributes:
        maps: each method's maps of the same cases.
        decoys: for each case, one of those maps moved to a random place.
        codes: `(methods + 1, cases)`: each picture's number on the sheet; the decoys' come last.
    """

    maps: dict[str, Attribution]
    decoys: Attribution
    codes: np.ndarray

    @classmethod
    def of(cls, maps: Sequence[Attribution] | Mapping[str, Attribution], seed: int = 0) -> Self:
        check_count("seed", seed, least=0)
        results = list(maps.values() if isinstance(maps, Mapping) else maps)
        if not results or not all(isinstance(result, Attribution) for result in results):
            raise WhenwhyError("A review sheet takes a list of Attributions, one for each method.")
        names = list(maps) if isinstance(maps, Mapping) else [result.method for result in results]
        first, rng = results[0], np.random.default_rng(seed)
        if len(set(names)) < len(names):
            raise WhenwhyError("Two results come from one method. Name them, in a dict.")
        if not all(np.array_equal(fingerprints(r.X), fingerprints(first.X)) for r in results):
            raise WhenwhyError("The methods must explain the same cases, in the same order.")
        if (count := (len(results) + 1) * len(first)) > MOST_PICTURES:
            raise WhenwhyError(
                f"That is {count:,} pictures, over {MOST_PICTURES}. Take fewer cases."
            )
        maps_in_turn = (results[case % len(results)].values[case] for case in range(len(first)))
        moved = [
            moved_at_random(np.broadcast_to(values, x.shape), rng, 1)[0]
            for values, x in zip(maps_in_turn, first.X, strict=True)
        ]
        codes = 1 + rng.permutation(count).reshape(-1, len(first))
        decoys = replace(first, values=stack_if_equal(moved))
        return cls(dict(zip(names, results, strict=True)), decoys, codes)

    def export(self, folder: PathLike) -> Path:
        """Write `sheet.html` and an empty `ratings.csv`. Neither names a method."""
        folder = Path(folder)
        if (folder / "ratings.csv").exists():
            raise WhenwhyError(f"{folder} holds ratings already. Export to another folder.")
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise WhenwhyError(f"Cannot make the folder {folder}: {error.strerror}.") from error
        results = [*self.maps.values(), self.decoys]
        places = zip(*np.unravel_index(np.argsort(self.codes, None), self.codes.shape), strict=True)
        pictures = [_picture(results[m], case, self.codes[m, case]) for m, case in places]
        page = _PAGE.format(highest=HIGHEST_RATING, pictures="\n".join(pictures))
        write_whole(folder / "sheet.html", page.encode())
        write_whole(folder / "ratings.csv", blank_form(self.codes.size))
        return folder

    def marked(self, ratings: PathLike) -> Dataset:
        """The cases, with the stretches from a filled form as their `marks`."""
        return read_form(ratings, self.codes, self.decoys.data)[1]

    def score(self, ratings: PathLike) -> Evaluation:
        """Each method's rating beside the decoys', and how well it finds the marked stretches."""
        given, data = read_form(ratings, self.codes, self.decoys.data)
        labels = None if self.decoys.classes is None else self.decoys.target
        truths = [
            marked_cells(m, x.shape, True) for m, x in zip(data.marks or [], data.X, strict=True)
        ]
        measures = []
        for (name, result), own in zip(self.maps.items(), given, strict=False):
            tests = [("rating", f"The mean rating of {name}", own, given[-1])]
            if any(truth.any() for truth in truths):
                rngs = np.random.default_rng(0).spawn(len(data))
                found = against_truth(auprc, result.values, truths, rngs, controls=10)
                meaning = f"The average precision with which {name} finds the marked stretches"
                tests.append(("auprc", meaning, found[:, 0], found[:, 1:].mean(axis=1)))
            measures += [
                Measure(name=test, meaning=meaning, values=values, control=control,
                        better="higher", filler=name, labels=labels)
                for test, meaning, values, control in tests
            ]  # fmt: skip
        note = "Agreement with experts shows that a map is plausible, not that it is faithful."
        return Evaluation(method="the review", ids=data.ids, measures=measures, notes=[note])


def _picture(result: Attribution, case: int, code: int) -> str:
    """Only the supporting evidence, on steps, so that no method shows by its signs or its key."""
    from matplotlib.figure import Figure

    from whenwhy.explanations import attribution_plot, drawing

    panels = attribution_plot.panels_for(result.data)
    figure = Figure((drawing.WIDTH, drawing.block_height(panels)), layout="constrained")
    title = f"Picture {code}: {predicted(result, case)}"
    support = np.maximum(result.direction(case) * result.values[case], 0)
    series = result.data[case].but(times=None)
    axes = drawing.blocks(figure, 1, panels)[0]
    attribution_plot.draw_map(axes, series, support, title=title, ends=None)
    return f'<img alt="{html.escape(title)}" width="100%" src="{as_data_url(figure, dpi=90)}">'
