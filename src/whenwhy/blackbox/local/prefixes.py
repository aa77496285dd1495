"""The outputs after every step of a series, at a cost that grows only with its length.

Both ways take `(cases, variants, channels, time)` endings, of which the first variant is the series
itself, and give `(cases, variants, time, width)` outputs.
"""

import numpy as np
import torch

from whenwhy.blackbox.game import Game
from whenwhy.blackbox.local.guard import graph_for, split_for
from whenwhy.blackbox.local.streams import stream_of
from whenwhy.blackbox.local.windows import Touched
from whenwhy.blackbox.network import to_numpy
from whenwhy.blackbox.windows import Windows
from whenwhy.progress import heartbeat


@torch.no_grad()
def by_carrying_memory(game: Game, endings: np.ndarray) -> np.ndarray | None:
    """For a recurrent network that is given the steps so far."""
    if (traced := graph_for(game)) is None or (stream := stream_of(traced[1])) is None:
        return None
    x, variants = traced[0].tensor(endings).flatten(0, 1), endings.shape[1]
    itself = torch.arange(len(x), device=x.device) // variants * variants
    memory, totals, outputs = stream.at_rest(len(x)), None, []
    for step, values in enumerate(x.split(1, dim=2)):
        memory, readings = stream.advance(values, memory)
        totals = stream.merged(totals, readings)
        outputs.append(stream.finish(totals, step + 1))
        memory, totals = [state[:, itself] for state in memory], [part[itself] for part in totals]
        heartbeat()
    return to_numpy(torch.stack(outputs, dim=1).unflatten(0, endings.shape[:2]))


@torch.no_grad()
def in_shared_passes(game: Game, endings: np.ndarray, future: np.ndarray) -> np.ndarray | None:
    """For a local network, where `future` stands in for the steps to come.

    Only the positions that see a step see both past and future. So one pass serves many steps,
    each with a little of the past before it and a little of the future after.
    """
    if (split := split_for(game)) is None:
        return None
    (network, local), (cases, variants, _, length) = split, endings.shape
    touched = [Touched.by(Windows.sliding(length, 1, 1, 1), pool) for pool in local.pools]
    back, ahead = np.max([_sight(part) for part in touched], axis=0).tolist()
    spacing, size = back + 1 + ahead, network.batch_size(game.X.shape)
    if spacing >= length:
        return None
    past, to_come, now = map(
        network.tensor, (game.X, future, endings.reshape(-1, *future.shape[1:]))
    )
    parts = list(zip(touched, local.terms(past), local.terms(to_come), strict=True))
    plan = np.arange(spacing)[:, None] + np.arange(0, length, spacing)
    outputs = np.empty((len(now), plan.size, game.box.width), to_numpy(now[:0]).dtype)
    for chosen in np.array_split(plan, -(-spacing // size)):
        phase = torch.as_tensor((np.arange(length) - chosen[:, :1, None] + back) % spacing)
        is_past, is_now = (phase < back).to(now.device), (phase == back).to(now.device)
        numbers = np.minimum(chosen, length - 1)
        for rows in torch.arange(len(now)).split(max(1, size // spacing)):
            case = rows // variants
            around = past[case, None].where(is_past, to_come[case, None])
            changed = local.terms(now[rows, None].where(is_now, around).flatten(0, 1))
            pooled = [
                part.pooled(before[case], terms.unflatten(0, (len(rows), -1)), numbers, after[case])
                for (part, before, after), terms in zip(parts, changed, strict=True)
            ]
            outputs[rows.numpy()[:, None, None], chosen] = to_numpy(local.finish(pooled))
            heartbeat()
    return outputs[:, :length].reshape(cases, variants, length, -1)


def _sight(part: Touched) -> tuple[int, int]:
    """How far back and ahead of a step the positions that see it can see."""
    steps, reach = np.flatnonzero(part.first < part.stop), part.pool.reach
    back, ahead = steps - reach.first[part.first[steps]], reach.last[part.stop[steps] - 1] - steps
    return back.max(initial=0), ahead.max(initial=0)
