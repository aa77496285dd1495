"""Each kernel of the pattern models against a slow twin."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view as windows
from scipy.stats import zscore
from toys import assert_close, noise

from whenwhy.shapes.lookup import Lookup
from whenwhy.shapes.matching import best_matches
from whenwhy.shapes.paths import nearest_paths
from whenwhy.shapes.sax import NOWHERE, sax_along, unpack, without_repeats
from whenwhy.shapes.sfa import equal_depth_cuts, fourier_along, sfa_along
from whenwhy.shapes.soft_match import soft_matches
from whenwhy.shapes.strip import Strip
from whenwhy.shapes.substring_tree import SubstringTree


def walks(*lengths, channels=1):
    return Strip.of(noise(channels, n, seed=i).cumsum(axis=1) for i, n in enumerate(lengths))


def held(x, length):
    return np.pad(x, [(0, 0), (0, max(0, length - x.shape[1]))], mode="edge")


def test_numerosity_reduction_compares_with_the_last_word_kept():
    aa, ba, ca, cb = 0, 1, 2, 6
    words, bounds = np.array([aa, aa, ba, ca, cb, NOWHERE, cb]), np.array([0, 6, 7])
    assert without_repeats(words, bounds, 2, 0).tolist() == [aa, -1, ba, ca, cb, -1, cb]
    assert without_repeats(words, bounds, 2, 1).tolist() == [aa, -1, -1, ca, -1, -1, cb]


def test_sfa_takes_the_lowest_fourier_terms_and_gives_each_place_equally_common_letters():
    strip = walks(300, 5, 200)
    along = (strip.values[0], strip.bounds, 12)
    parts, x = fourier_along(*along, 8), strip[2][0]
    spectra = np.fft.rfft(windows((x - x.mean()) / x.std(), 12))
    assert_close(parts[305:-11], np.delete(spectra.view(float), 1, axis=1)[:, :8], 1e-9)
    words = sfa_along(*along, equal_depth_cuts(parts, 4))
    assert np.flatnonzero(words != NOWHERE).tolist() == strip.window_starts(12).tolist()
    letters = unpack(words[words != NOWHERE], 8, 32)
    assert (letters // 4 == np.arange(8)).all() and np.ptp(np.bincount(letters.ravel())) <= 1


def spelled_cases(cases=21):
    strip = walks(*range(7, 7 + cases))
    words = sax_along(strip.values[0], strip.bounds, 9, 6, 3)
    places = {}  # of each substring: its case, and the steps that it covers
    for step in np.flatnonzero(words != NOWHERE):
        word = unpack(words[step], 6, 3).tolist()
        for first, stop in zip(*np.triu_indices(7, 1), strict=True):
            steps = range(step + int(first * 1.5), step + int(np.ceil(stop * 1.5)))
            places.setdefault(tuple(word[first:stop]), []).append((strip.owners[step], steps))
    holds = {s: np.isin(range(cases), [case for case, _ in found]) for s, found in places.items()}
    return strip, words, places, holds


def test_branch_and_bound_finds_the_steepest_substring_without_listing_them_all():
    strip, words, _, holds = spelled_cases()
    tree, nothing = SubstringTree(words, strip.owners, 6, 3), np.zeros(0, dtype=np.int64)
    for seed in range(20):
        pulls = noise(len(strip), seed=seed).astype(float)
        steepest = max(abs(pulls[has].sum()) for has in holds.values())
        node = tree.steepest(pulls, 0.0, nothing)
        assert abs(pulls[holds[tree.letters(node)]].sum()) == pytest.approx(steepest, rel=1e-5)
        assert (tree.holders(node) == holds[tree.letters(node)]).all()
        assert seed or tree.size < len(holds) / 2
    assert tree.steepest(pulls, steepest + 0.01, nothing) == NOWHERE
    assert tree.steepest(pulls, 0.0, np.array([node])) not in (node, NOWHERE)


def test_lookup_finds_substrings_and_paints_the_union_of_their_matches():
    strip, words, places, holds = spelled_cases()
    substrings = list(places)[::7]
    lookup, found = Lookup(substrings, 6, 3), np.transpose([holds[s] for s in substrings])
    np.testing.assert_array_equal(lookup.contained(words, strip.bounds), found)
    amounts, expected = np.ascontiguousarray(found * noise(*found.shape), float), 0.0 * words
    for case, column in np.argwhere(found):
        steps = {s for owner, run in places[substrings[column]] if owner == case for s in run}
        expected[list(steps)] += amounts[case, column] / len(steps)
    assert_close(lookup.painted(words, strip.bounds, 9, amounts), expected, 1e-9)


@pytest.mark.parametrize("normalise", [True, False])
def test_many_shapes_match_as_each_does_alone(normalise):
    strip, shapes = walks(600, 4, 30, channels=2), noise(5, 9).cumsum(axis=1).astype(float)
    shapes[0] = strip[0][1, 500:509]
    distances, starts = best_matches(strip, 1, shapes, normalise=normalise)
    assert distances[0, 0] < 1e-6 and starts[0, 0] == 500
    for case, shape in np.ndindex(distances.shape):
        rows = np.vstack([shapes[shape], windows(held(strip[case], 9)[1], 9)])
        rows = zscore(rows, axis=1) if normalise else rows
        gaps = np.sqrt(np.square(rows[1:] - rows[0]).mean(axis=1))
        assert distances[case, shape] == pytest.approx(gaps.min(), abs=1e-6)
        assert starts[case, shape] == gaps.argmin()


def test_the_soft_minimum_lies_between_the_mean_and_the_least_and_tends_to_the_least():
    strip, shapes, lengths = walks(30, 5, channels=2), noise(2, 2, 8), np.array([8, 3])
    every = [windows(held(strip[c], n), n, axis=1) for c in (0, 1) for n in lengths]
    own = [shapes[i, :, None, :n] for _ in (0, 1) for i, n in enumerate(lengths)]
    squares = [np.square(w - s).mean(axis=(0, 2)) for w, s in zip(every, own, strict=True)]
    soft, sharp, hard = (soft_matches(strip, shapes, lengths, a)[0].ravel() for a in (1, 1e4, None))
    assert_close(hard, [d.min() for d in squares])
    assert_close(sharp, hard)
    assert (hard <= soft).all() and hard[0] < soft[0] < squares[0].mean()
    products, _, slopes = soft_matches(
        strip, shapes, lengths, None, by_product=True, with_slopes=True
    )
    best = [(w * s).mean(axis=(0, 2)).max() for w, s in zip(every, own, strict=True)]
    assert_close(-products.ravel(), best)
    assert_close((slopes * shapes).sum(axis=(2, 3)), products)


def test_a_path_of_fractional_length_is_at_no_distance_from_its_source():
    strip, times = walks(40, channels=2), 11 + np.linspace(0, 7.3, 6)
    knots = np.float32([[np.interp(times, range(40), x) for x in strip[0]]])

    def nearest(knots, scales):
        return nearest_paths(strip.values, strip.bounds, knots, *map(np.float32, ([7.3], scales)))

    squares, starts = nearest(knots, [1, 1])
    assert squares[0, 0] < 1e-9 and starts[0, 0] == 11
    raised = knots + np.float32([[0], [0.01]])
    assert nearest(raised, [1, 3])[0][0, 0] == pytest.approx(7.3 * 0.03**2, rel=0.01)
