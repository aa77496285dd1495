"""`whenwhy train --feedback`."""

import io
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from whenwhy.cli.data_options import DataOptions
from whenwhy.cli.model_options import ModelOptions
from whenwhy.cli.options import check_output
from whenwhy.cli.subject import performance, prepare
from whenwhy.data.dataset import Dataset, counted
from whenwhy.data.feedback import FeedbackStore, feedback_on, with_feedback
from whenwhy.errors import WhenwhyError, gist
from whenwhy.models.right_reasons import fine_tune
from whenwhy.storage import Storable, write_whole

# Cases with feedback are repeated until they are this share of the lesson, or a few would be lost.
_SAY_OF_FEEDBACK = 0.1


def tune(
    data: DataOptions, source: ModelOptions, epochs: int | None, seed: int, output: Path | None
) -> None:
    feedback = data.feedback
    assert feedback is not None
    FeedbackStore(feedback)
    check_output(output or Path("tuned.ww"), *data.files, source.model)
    subject = prepare(replace(data, feedback=None), source, seed)
    is_ours = isinstance(subject.model.model, Storable)
    output = output or Path("tuned.ww" if is_ours else "tuned.pt")
    check_output(output, *data.files, source.model)
    if isinstance(subject.model.model, torch.nn.Module):
        _check_savable(subject.model.model, output)
    lesson, test = _lesson(subject.train, subject.test, feedback)
    tuned = fine_tune(subject.model, lesson, epochs=epochs, seed=seed)
    if is_ours:
        tuned.model.save(output)
    else:
        write_whole(output, _pickled(tuned.model))
    print(f"Fine-tuned a copy of the model and wrote {output}")
    if test is not None:
        print(f"Before: {performance(subject.model, test, lesson)}")
        print(f"After: {performance(tuned, test, lesson)}")


def _lesson(train: Dataset, test: Dataset, path: Path) -> tuple[Dataset, Dataset | None]:
    """The training cases and all that have a correction or a mark; and what is left to test on."""
    parts = [train] if test is train else [train, test]
    taught = [part[cases] for part in parts if (cases := _instructive(part, path))]
    if not taught:
        raise WhenwhyError(
            f"{path} has no corrected label, and no stretch that should not matter, for any case "
            "of this data. Check that it was written for this data, with the same options."
        )
    count = sum(map(len, taught))
    print(f"Learning from the feedback on {counted(count, 'case')}.")
    repeats = math.ceil(_SAY_OF_FEEDBACK * len(train) / count)
    joined = [with_feedback(part, path) for part in [train, *taught * repeats]]
    if any(part.y is None for part in joined):
        raise WhenwhyError("Fine-tuning needs labels or targets for all cases. Add them.")
    lesson = Dataset(
        [x for part in joined for x in part.X],
        np.concatenate([np.asarray(part.y) for part in joined]),
        marks=[own for part in joined for own in part.marks or []],
        task=train.task,
    )
    untouched = _apart_from(test, _instructive(test, path))
    return lesson, test[untouched] if untouched.any() and test is not train else None


def _instructive(data: Dataset, path: Path) -> list[int]:
    return [
        case
        for case, said in feedback_on(data, path).items()
        if said.corrections or any(not mark.matters for mark in said.marks)
    ]


def _apart_from(data: Dataset, cases: list[int]) -> np.ndarray:
    """The mask of the other cases; of windows, those that share no step with any of `cases`."""
    apart = ~np.isin(np.arange(len(data)), cases)
    if data.spans is not None:
        recordings, starts, stops = data.spans.T
        for recording, start, stop in data.spans[cases]:
            apart &= (recordings != recording) | (stops <= start) | (starts >= stop)
    return apart


def _check_savable(module: torch.nn.Module, output: Path) -> None:
    if output.suffix not in (".pt", ".pth"):
        raise WhenwhyError("A torch module is saved as a torch file. Give -o a name ending in .pt.")
    _pickled(module)


def _pickled(module: Any) -> bytes:
    content = io.BytesIO()
    try:
        torch.save(module, content)
    except Exception as error:
        raise WhenwhyError(
            f"torch cannot save this model ({gist(error)}). Call ww.fine_tune from Python instead."
        ) from error
    return content.getvalue()
