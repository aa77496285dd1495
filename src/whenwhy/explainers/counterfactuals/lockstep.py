"""Many searches side by side, so that the model answers all their small questions in one batch.

A search is a coroutine, and each `await ask(...)` is a question. There is no event loop and no
thread. A search sees only the answers to its own rows, so it goes as it would alone.
"""

from collections import defaultdict
from collections.abc import Callable, Coroutine, Generator, Iterator, Mapping
from itertools import accumulate
from types import coroutine
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
Search = Coroutine[Any, Any, T]


@coroutine
def ask(
    answer: Callable[..., Any], *columns: np.ndarray, **settings: Any
) -> Generator[Any, Any, Any]:
    """`answer(*columns, **settings)`, which must give one entry for each row of the columns.

    Questions with the same function and settings are answered together.
    """
    return (yield (answer, tuple(settings.items())), columns)


def in_lockstep(searches: Mapping[int, Search[T]]) -> Iterator[tuple[int, T]]:
    """Each search's key and result, as it ends."""
    replies = dict.fromkeys(searches)
    waiting: dict[Any, dict[int, tuple[np.ndarray, ...]]] = defaultdict(dict)
    try:
        while True:
            for key, reply in replies.items():
                try:
                    topic, columns = searches[key].send(reply)
                    waiting[topic][key] = columns
                except StopIteration as end:
                    yield key, end.value
            if not waiting:
                return
            # The rarer questions wait, and gather company.
            topic = max(waiting, key=lambda topic: len(waiting[topic]))
            replies = _answered(waiting.pop(topic), *topic)
    finally:
        for search in searches.values():
            search.close()


def _answered(
    questions: dict[int, tuple[np.ndarray, ...]], answer: Callable[..., Any], settings: Any
) -> dict[int, Any]:
    columns = map(np.concatenate, zip(*questions.values(), strict=True))
    entries = answer(*columns, **dict(settings))
    edges = [0, *accumulate(len(own[0]) for own in questions.values())]
    return {key: entries[edges[at] : edges[at + 1]] for at, key in enumerate(questions)}
