import numpy as np
import pytest
from toys import noise

import whenwhy as ww
from whenwhy.blackbox.fillers import FILLERS, Source, named_fill

X = np.array([[1.0, 2, 9, 7, 5, 6]])


def filled(name, keep, x=X, source=None):
    fill = named_fill(name, x, source, np.random.default_rng(0), draws=2)
    return fill.apply(x, np.array([[keep]], dtype=bool))[0]


@pytest.mark.parametrize(
    ("name", "keep", "expected"),
    [
        ("interpolate", [1, 1, 0, 0, 1, 1], [1, 2, 3, 4, 5, 6]),
        ("interpolate", [0, 0, 1, 1, 0, 0], [9, 9, 9, 7, 7, 7]),
        ("interpolate", [0, 0, 0, 0, 0, 0], [5] * 6),
        ("reverse", [0, 0, 0, 1, 0, 0], [9, 2, 1, 7, 6, 5]),
        ("run_mean", [0, 0, 0, 1, 0, 0], [4, 4, 4, 7, 5.5, 5.5]),
        ("inverse", [0, 1, 0, 1, 1, 1], [8, 2, 0, 7, 5, 6]),
        ("smooth", [0, 0, 1, 1, 1, 0], [1.5, 4, 9, 7, 5, 5.5]),
    ],
)
def test_fillers_by_hand(name, keep, expected):
    np.testing.assert_allclose(filled(name, keep)[0], expected)


@pytest.mark.parametrize(("name", "expected"), [("smooth", [7, 6, 5.5]), ("run_mean", [6, 6, 6])])
def test_a_missing_value_does_not_spoil_later_stand_ins(name, expected):
    x = np.array([[np.nan, 2, 9, 7, 5, 6]])
    np.testing.assert_allclose(filled(name, [1, 1, 1, 0, 0, 0], x)[0, 3:], expected)


@pytest.mark.parametrize("name", FILLERS)
def test_kept_values_stay_exact_and_the_rest_change(name):
    x, keep = noise(2, 50), np.arange(50) % 10 < 6
    result = filled(name, keep, x, Source(noise(5, 2, 30, seed=1)))
    np.testing.assert_array_equal(result[:, keep], x[:, keep])
    assert np.all(result[:, ~keep] != x[:, ~keep]) and np.isfinite(result).all()


def test_the_spectral_filler_keeps_the_hum_and_drops_the_burst():
    hum = np.sin(2 * np.pi * np.arange(400) / 10)
    x = hum + np.where(np.abs(np.arange(400) - 200) < 10, 5.0, 0)
    background = filled("spectral", [0] * 400, x[None])[0]
    assert np.abs(np.fft.rfft(background)).argmax() == 40
    assert np.abs(background).max() < 1.1


def test_a_filler_that_needs_a_background_says_so():
    with pytest.raises(ww.WhenwhyError, match="background="):
        filled("background", [0] * 6)
