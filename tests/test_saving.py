"""Whatever can be saved comes back equal, and with its types."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import whenwhy as ww
from whenwhy.data.splitting import hold_out
from whenwhy.storage import Storable, read_saved

seeded = settings(settings.get_profile("ci"), max_examples=30)  # seeded, and with no clock


@dataclass
class Box(Storable):
    value: object


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("saving") / "saved.ww"


def reopened(value, path):
    path.write_bytes(Box(value).to_bytes())
    return read_saved(path, lambda version, kind, state: Box(**state)).value


def assert_same(read, saved):
    assert type(read) is type(saved)
    if isinstance(saved, Storable):
        assert_same(read.to_state(), saved.to_state())
    elif isinstance(saved, dict):
        assert_same(list(read.items()), list(saved.items()))
    elif isinstance(saved, list | tuple):
        for pair in zip(read, saved, strict=True):
            assert_same(*pair)
    elif isinstance(saved, np.ndarray):
        assert (read.shape, read.dtype.kind) == (saved.shape, saved.dtype.kind)
        assert saved.dtype.kind == "U" or read.dtype == saved.dtype.newbyteorder("=")
        assert_same(read.tolist(), saved.tolist())
    else:
        assert repr(read) == repr(saved)  # NaN is NaN, and -0.0 is not 0.0


def object_array(items):
    return np.fromiter(items, object, len(items))


plain = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
dtypes = st.sampled_from(["?", "u1", "i4", ">i8", "f2", "f4", "f8", ">f4", "U3", "M8[ns]", "m8[s]"])
arrays = npst.arrays(dtypes, npst.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3))
dates = npst.from_dtype(np.dtype("M8[s]")) | npst.from_dtype(np.dtype("m8[ns]"))
# Among the keys are those that the container uses for its own ends.
keys = plain | st.sampled_from(["tuple", "dict", "array", "kind", (1, "a")])
values = st.recursive(
    plain | dates | arrays | arrays.map(np.transpose),
    lambda inner: st.one_of(
        *(st.lists(inner, max_size=3).map(kind) for kind in (list, tuple, object_array)),
        st.dictionaries(keys, inner, max_size=3),
        inner.map(Box),
    ),
    max_leaves=6,
)


@settings(seeded, max_examples=80)
@given(values)
def test_any_nested_value_comes_back(path, value):
    assert_same(reopened(value, path), value)


def test_numpys_numbers_come_back_as_pythons(path):
    assert_same(reopened([np.float32(0.5), np.int8(3), np.True_], path), [0.5, 3, True])


@pytest.mark.parametrize(
    "value", [{1}, b"a", 1j, np.complex64(1), np.array([b"a"]), np.zeros(1, "f4,f4"), print]
)
def test_what_cannot_be_saved_is_refused_and_nothing_is_written(tmp_path, value):
    with pytest.raises(ww.WhenwhyError, match="cannot be saved"):
        Box([value]).save(tmp_path / "box.ww")
    assert not list(tmp_path.iterdir())


@st.composite
def datasets(draw):
    lengths = draw(st.lists(st.integers(1, 4), min_size=1, max_size=3))
    n_channels, precision = draw(st.integers(1, 2)), draw(st.sampled_from(["f4", "f8"]))

    def each(strategy, count=None):
        return st.lists(strategy, min_size=count or len(lengths), max_size=count or len(lengths))

    def series(dtype, *channels):
        return st.tuples(*(npst.arrays(dtype, (*channels, length)) for length in lengths)).map(list)

    label, number = st.text("aé ,'1", min_size=1), st.floats(-1e9, 1e9)
    mark = st.builds(ww.Mark, st.just(0), st.just(1), st.none() | st.just(0), st.booleans())
    optional = {
        "y": st.one_of(map(each, [label, st.booleans(), st.integers(0, 9), each(number, 2)])),
        "ids": each(st.text()) | each(st.integers(0, 2**62)),
        "channels": each(st.text(), n_channels),
        "times": series("i8") | series("f8") | series("M8[ms]"),
        "time_unit": st.text(),
        "marks": each(st.lists(mark, max_size=2)),
        "inputs": st.dictionaries(st.text(), each(st.floats()) | each(st.text()), max_size=2),
        "filled": series("?", n_channels),
        "fill": number | st.just("linear"),
        "notes": st.lists(st.text(), max_size=2),
    }
    fields = draw(st.fixed_dictionaries({}, optional=optional))
    return ww.Dataset(draw(series(precision, n_channels)), **fields)


@seeded
@given(datasets())
def test_any_dataset_comes_back(path, data):
    path.write_bytes(data.to_bytes())
    assert_same(ww.read(path), data)


def test_times_that_all_cases_share_are_saved_once_and_split_as_before(path):
    X = np.arange(200.0)[:, None] + np.arange(50, dtype=np.float32)
    data = ww.Dataset(X, X[:, -1] + 1.5, times=np.arange(50), forecast="signal")
    assert data.save(path).stat().st_size < 1.2 * data.X.nbytes
    assert_same(hold_out(ww.read(path)), hold_out(data))
