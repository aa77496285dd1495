"""Each kernel beside a slow twin that shares no code with it."""

import numpy as np
import pytest
from scipy.stats import norm
from toys import noise

import whenwhy as ww
from whenwhy.shapes.sax import NOWHERE, block_means, find_pattern, sax_words, unpack
from whenwhy.shapes.sliding import best_match
from whenwhy.shapes.substrings import as_flags, as_sets, common_substrings, sizes


def slow_paa(x, segments):
    return np.repeat(x, segments).reshape(segments, len(x)).mean(axis=1)


def slow_standardised(window):
    return (window - window.mean()) / (window.std() if window.std() >= 0.01 else 1)


def slow_words(x, window, letters, alphabet):
    cuts = norm.ppf(np.arange(1, alphabet) / alphabet)
    windows = (slow_standardised(x[s : s + window]) for s in range(len(x) - window + 1))
    return [
        "".join(str(np.sum(mean + 1e-9 >= cuts)) for mean in slow_paa(w, letters)) for w in windows
    ]


def walks(cases, steps):
    X = noise(cases, steps).astype(float).cumsum(axis=1)
    X[0, 5:20] = X[0, 5]
    return X


def test_block_means_drop_what_is_left_over():
    np.testing.assert_allclose(block_means(np.arange(7.0), 3), [1, 4])
    assert block_means(np.ones((2, 2)), 3).shape == (2, 0)


@pytest.mark.parametrize("sizes", [(8, 4, 4), (11, 4, 3), (23, 16, 4), (30, 5, 7), (1, 1, 2)])
def test_sax_words_match_the_slow_twin(sizes):
    X = walks(3, 30)
    spelled = unpack(sax_words(X, *sizes), *sizes[1:])
    got = [["".join(map(str, word)) for word in case] for case in spelled]
    assert got == [slow_words(x, *sizes) for x in X]


def test_sax_words_ignore_level_and_scale():
    assert unpack(sax_words(np.arange(8.0)[None], 8, 4, 4), 4, 4).tolist() == [[[0, 1, 2, 3]]]
    X = walks(3, 30)
    words = sax_words(X, 9, 4, 4)
    np.testing.assert_array_equal(sax_words(X + 1e6, 9, 4, 4), words)
    np.testing.assert_array_equal(sax_words(X * 1e-6, 9, 4, 4, unit=1e-6), words)


def test_words_that_do_not_fit():
    words = sax_words(walks(2, 30), 31, 4, 4)
    assert find_pattern(words, [0], 31, 4, 4).tolist() == [NOWHERE] * 2
    with pytest.raises(ww.WhenwhyError, match="shorter words"):
        sax_words(walks(2, 40), 32, 32, 4)


def test_every_common_substring_is_found_with_its_cases_and_position():
    X, window, letters, least = walks(70, 24), 12, 6, 5
    texts = [slow_words(x, window, letters, 3) for x in X]
    words = sax_words(X, window, letters, 3)
    for length, (spelled, sets) in enumerate(common_substrings(words, letters, 3, least), 1):
        starts = range(letters - length + 1)
        held = [{word[s : s + length] for word in text for s in starts} for text in texts]
        expected = {p: [p in own for own in held] for p in set().union(*held)}
        got = dict(
            zip(("".join(map(str, p)) for p in spelled), as_flags(sets, 70).tolist(), strict=True)
        )
        assert got == {p: flags for p, flags in expected.items() if sum(flags) >= least} != {}

        pattern = "".join(map(str, spelled[-1]))
        places = [[s + 2 * w.find(pattern) for s, w in enumerate(t) if pattern in w] for t in texts]
        firsts = [found[0] if found else NOWHERE for found in places]
        assert find_pattern(words, spelled[-1], window, letters, 3).tolist() == firsts


def test_sets_count_their_cases():
    flags = noise(3, 130) > 0
    np.testing.assert_array_equal(sizes(as_sets(flags)), flags.sum(axis=1))


@pytest.mark.parametrize("length", [3, 7, 30])
def test_best_match_equals_the_slow_twin(length):
    X, shape = 1000 + walks(8, 30).reshape(4, 2, 30), 1000 + noise(2, length, seed=1).astype(float)
    slow = [[np.mean((x[:, s : s + length] - shape) ** 2) for s in range(31 - length)] for x in X]
    distances, starts = best_match(X, shape)
    np.testing.assert_allclose(distances, np.min(slow, axis=1), rtol=1e-7)
    np.testing.assert_array_equal(starts, np.argmin(slow, axis=1))


def test_a_series_shorter_than_the_shape_matches_nowhere():
    distances, starts = best_match(noise(1, 1, 4), noise(1, 5))
    assert (distances[0], starts[0]) == (np.inf, NOWHERE)
