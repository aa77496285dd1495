"""One data set in every layout, and the layouts that must not be guessed."""

from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

import whenwhy as ww
from whenwhy.data.chunks import open_chunked

X = np.random.default_rng(0).normal(size=(4, 2, 5))
IDS, LABELS, CHANNELS = ["007", "b", "c", "d"], ["up", "down", "up", "down"], ["force", "angle"]
STEPS = pd.DataFrame(
    {"id": np.repeat(IDS, 5), "time": np.tile(np.arange(5) * 10, 4), "label": np.repeat(LABELS, 5)}
    | {name: X[:, c].ravel() for c, name in enumerate(CHANNELS)}
)
VALUES = STEPS.melt(["id", "time", "label"], var_name="kind")
CASES = pd.DataFrame({"id": IDS, "label": LABELS})
FRAMES = {
    "steps": STEPS,
    "steps by time": STEPS.sort_values("time", kind="stable"),
    "values": VALUES,
    "values by case": VALUES.sort_values(["id", "time"], kind="stable"),
    "channels": CASES.merge(pd.DataFrame({"channel": CHANNELS}), "cross").join(
        pd.DataFrame(X.reshape(8, 5)).add_prefix("t")
    ),
    "cases": CASES.assign(
        **{f"{name}_{t}": X[:, c, t] for t in (4, 0, 1, 2, 3) for c, name in enumerate(CHANNELS)}
    ),
}


def assert_is_the_data(data):
    np.testing.assert_allclose(data.X, X, rtol=1e-14)
    assert (data.ids.tolist(), data.y.tolist(), list(data.channels)) == (IDS, LABELS, CHANNELS)


@pytest.mark.parametrize("layout", FRAMES)
def test_plain_layouts_need_no_option(layout):
    data = ww.load(FRAMES[layout])
    assert_is_the_data(data)
    assert data.notes == ()


def test_indexes_and_cells_that_hold_series(load):
    assert_is_the_data(load(STEPS.set_index(["id", "time"])))
    assert_is_the_data(load(STEPS.set_index(["id", "time"]).rename_axis([None, None])))
    assert_is_the_data(load(STEPS.to_csv()))
    assert_is_the_data(load(CASES.assign(force=list(X[:, 0]), angle=list(X[:, 1]))))


@pytest.mark.parametrize(
    "frame",
    [
        STEPS.set_index(["id", "time"]).rename_axis([None, None]),
        STEPS[CHANNELS].set_index(pd.RangeIndex(5, 205, 10, name="time")),
        STEPS[CHANNELS].set_index(np.arange(20) / 4),
        STEPS[CHANNELS].set_index(pd.period_range("2020-01", periods=20, freq="M")),
        pd.DataFrame(X[:, 0], pd.RangeIndex(1, 5)).add_prefix("t"),
    ],
)
def test_parquet_keeps_the_index_that_pandas_wrote(load, tmp_path, frame):
    frame.to_parquet(path := tmp_path / "toy.parquet")
    expected = load(frame)
    for data in (load(path), open_chunked(path)[:]):
        np.testing.assert_equal(*([d.X, d.ids, d.times] for d in (data, expected)))


def test_columns_of_rare_types(load):
    ids = [UUID(int=n) for n in np.repeat(range(4), 5).tolist()]
    data = load(STEPS.assign(id=ids, label=Decimal("1.5"), bin=pd.cut(STEPS.force, 2)))
    assert (data.ids[1], data.y[0], data.n_channels) == (str(ids[5]), 1.5, 2)
    assert load(pd.DataFrame({"a": [2**70, 1, 3]})).X[0, 0, 0] == 2**70
    with pytest.raises(ww.WhenwhyError, match="Flatten"):
        load(pd.DataFrame({"a": X.tolist()}))


@pytest.mark.parametrize("name", ["n", "t", "sales per day", ""])
def test_a_ramp_is_the_series_if_nothing_else_can_be(load, name):
    frame = pd.DataFrame({name: np.arange(30.0)})
    for source in (frame, frame.assign(time=range(30))):
        assert load(source).X.tolist() == [[[*range(30)]]]


@pytest.mark.parametrize("layout", ["steps", "values", "channels", "cases"])
def test_static_features_become_inputs(load, layout):
    frame = FRAMES[layout]
    frame = frame.assign(age=frame.id.map({"b": 61.5, "d": 40}), ward=frame.id.map({"c": "ICU"}))
    data = load(frame, static=["AGE", "ward"])
    assert_is_the_data(data)
    expected = {"age": [np.nan, 61.5, np.nan, 40], "ward": ["", "", "ICU", ""]}
    np.testing.assert_equal(data.inputs, expected)
    assert load(frame, static="ward", ignore="age", window=2).inputs["ward"][4] == "ICU"


def test_a_static_feature_needs_one_row_and_may_not_change(load):
    assert load("id,age,a\n1,70,5\n1,,3\n2,,4\n2,9,1\n", static="age").inputs["age"][1] == 9
    with pytest.raises(ww.WhenwhyError, match=r"row 1 .*'force'.*static="):
        load(STEPS, static="force")


def test_a_static_feature_may_be_marked_as_missing(load):
    data = load("id,age,a\n1,-1,5\n1,-1,3\n2,-1,4\n2,9,1\n", static="age", missing=-1)
    np.testing.assert_equal(data.inputs["age"], [np.nan, 9])


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_labels_go_by_their_own_ids_and_not_by_pandas_index(load, tmp_path, format):
    labels = pd.DataFrame({"sample": [9, 2, 1], "label": [*"xba"]})[1:]
    getattr(labels, f"to_{format}")(path := tmp_path / f"labels.{format}")
    assert load("id,a\n1,5\n1,3\n2,4\n2,1\n", labels=path).y.tolist() == [*"ab"]


def test_shuffled_rows_are_sorted_in_the_open():
    shuffled = STEPS.rename(columns={"time": "t"}).groupby("id").sample(frac=1, random_state=0)
    with pytest.warns(UserWarning, match="were sorted"):
        data = ww.load(shuffled)
    assert_is_the_data(data)
    assert data.times[2].tolist() == [0, 10, 20, 30, 40]


def test_a_shuffled_frame_keeps_its_labels(load):
    data = load(pd.DataFrame(X[:, 0]).iloc[[2, 0, 3, 1]], labels=pd.Series([*"abcd"]))
    assert data.y.tolist() == [*"cadb"]


def test_a_folder_with_labels_in_a_file_or_in_its_names(load, write, tmp_path):
    for position, (id, rows) in enumerate(STEPS.groupby("id")):
        text = rows[["time", *CHANNELS][:: -1 if position else 1]].to_csv(index=False)
        write(text, f"flat/{id}.csv")
        write(text, f"sorted/{LABELS[position]}/{id}.csv")
    write("file,label\nd.csv,down\n007.csv,up\nb.csv,down\nc.csv,up\n", "flat/labels.csv")
    write("About these files", "flat/README.txt")
    assert_is_the_data(load(tmp_path / "flat"))
    by_folder = load(tmp_path / "sorted", channels=CHANNELS)
    assert_is_the_data(by_folder[np.argsort(by_folder.ids)])
    write("time,force,angle\n0,1,2\n1,x,3\n2,1,1\n", "flat/c.csv")
    with pytest.raises(ww.WhenwhyError, match=r"line 3 of c\.csv has 'x'"):
        load(tmp_path / "flat")


def test_folders_that_hold_something_else(load, write, tmp_path):
    for name in ("split/train/a.csv", "split/test/b.csv", "rows/a.csv", "rows/b.csv"):
        write("1.5,0.5,2.5,1\n", name)
    with pytest.raises(ww.WhenwhyError, match="splits, not classes"):
        load(tmp_path / "split")
    with pytest.raises(ww.WhenwhyError, match='rows="cases"'):
        load(tmp_path / "rows")
    assert load(tmp_path / "rows", rows="cases", label="none").X.shape == (2, 1, 4)


def test_a_table_is_not_taken_for_an_array():
    with pytest.raises(ww.WhenwhyError, match=r"id, time, label.*ww\.load"):
        ww.Dataset(STEPS)


def test_labels_match_by_id_and_spare_ones_are_named(load, write):
    bare = STEPS.drop(columns="label")
    data = load(bare, labels=write("ID;Diagnose\nz;up\nD;down\nc;up\nb;down\n7;up\n", "y.csv"))
    assert_is_the_data(data)
    assert data.notes == ("Left out 1 label with no case: z.",)
    for labels in (dict(zip(IDS, LABELS, strict=True)), CASES[::-1], LABELS):
        assert_is_the_data(load(bare, labels=labels))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("id,label\nb,up\nc,up\nd,up\n", "leave out 1 case: 007"),
        ("id,label\nb,up\nb,down\n", "case b both up and down"),
        ("id,age,died\nb,1,0\nc,2,1\n", "label=: age, died"),
        ("id\n1\n2\n3\n4\n", "only column"),
        ("label\nup\ndown\n", "2 labels for 4 cases"),
    ],
)
def test_labels_that_do_not_fit(load, write, labels, message):
    with pytest.raises(ww.WhenwhyError, match=message):
        load(STEPS.drop(columns="label"), labels=write(labels, "y.csv"))


@pytest.mark.parametrize(
    ("layout", "renamed", "message", "options"),
    [
        ("steps", {"id": "Probe"}, "'Probe'.*id=", {"id": "probe"}),
        ("steps by time", {"id": "Probe"}, "id=.*'Probe'", {"id": "Probe"}),
        ("steps", {"time": "Zeit"}, "'Zeit'.*time=", {"time": "Zeit"}),
        ("values", {"time": "Zeit"}, "'Zeit'.*time=", {"time": "Zeit"}),
        ("values by case", {"kind": "Art"}, "'Art'.*channel=", {"channel": "Art"}),
    ],
)
def test_a_key_with_an_unknown_name_is_asked_for(load, layout, renamed, message, options):
    frame = FRAMES[layout].rename(columns=renamed)
    with pytest.raises(ww.WhenwhyError, match=message):
        load(frame)
    assert_is_the_data(load(frame, **options))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (STEPS.assign(label=np.repeat([0, 1, 0, 1], 5)).rename(columns={"label": "ok"}), "label="),
        (STEPS[CHANNELS].assign(lot=np.repeat([5, 3, 9, 4], 5)), "'lot'.*id="),
        (STEPS[CHANNELS].assign(subject=[*"ab"] * 10, trial=np.repeat([1, 2], 10)), "the id col"),
        (pd.DataFrame(X[:, 0]).assign(died=[0, 1, 1, 0]), "'died'.*label="),
        (pd.DataFrame(X[:, 0]).add_prefix("x"), "steps or channels"),
        (CASES.assign(north=X[:, 0, 0], south=X[:, 0, 1]), 'rows="cases"'),
        (STEPS.assign(label=["a", "b"] * 10), "row 2 has 'b'.*window="),
        (FRAMES["channels"].iloc[[0, 1, 1]], "second time"),
        (STEPS.assign(id=[None, *STEPS.id[1:]]), "row 1 has no id"),
        (STEPS[:0], "no data rows"),
    ],
)
def test_a_doubt_names_the_columns_and_the_option(load, frame, message):
    with pytest.raises(ww.WhenwhyError, match=message):
        load(frame)


@pytest.mark.parametrize(
    ("text", "channels"),
    [
        ("id,t,x,y,z\n1,0,5,1,2\n1,1,3,0,4\n2,0,1,2,2\n2,1,7,2,0\n", ("x", "y", "z")),
        ("ds,y\n2024-01-01,1\n2024-01-02,0\n2024-01-03,1\n2024-01-04,0\n", ("y",)),
        ("Date,T (degC),NO2\n2024-01-01,1,7\n2024-01-02,3,9\n", ("T", "NO2")),
        ("date,year,t1,t2\n2023-12-31,2023,1,7\n2024-01-01,2024,3,9\n", ("t1", "t2")),
        ("row_id,series_id,a\n0_0,0,1\n0_1,0,3\n1_0,1,2\n1_1,1,2\n", ("a",)),
        (
            "unit,cycle,s1,s2\n" + "".join(f"{i // 4},{i % 4},{i % 3},1\n" for i in range(8)),
            ("s1", "s2"),
        ),
    ],
)
def test_only_measurements_become_channels(load, text, channels):
    assert load(text).channels == channels


def test_steps_in_the_header(load):
    lags = load("lag_1,lag_2,lag_3,target\n1,2,3,0.5\n7,5,6,1.5\n")
    assert (lags.X[0].tolist(), lags.task) == ([[3, 2, 1]], "regression")
    dated = load("shop,2024-02-01,2024-01-01,2024-03-01\nA,1,2,3\nB,7,5,6\n")
    assert (dated.X[0].tolist(), dated.ids.tolist()) == ([[2, 1, 3]], ["A", "B"])
    assert load("id,t0_x,t0_y,t1_x,t1_y\nA,1,2,3,4\n").X.tolist() == [[[1, 3], [2, 4]]]
    assert load(f"t0,t1,{'9' * 20_000}things\n1,2,x\n", label="none").X.shape == (1, 1, 2)
    spectra = load("sample,400.5,402,404.1,class\nA,1,2,3,0\nB,7,5,6,1\n")
    assert spectra.times[0].tolist() == [400.5, 402, 404.1]


def test_without_a_header_the_label_is_found_or_asked_for(load):
    rows = pd.DataFrame(X[:, 0])
    text = rows.assign(y=[0, 1, 0, 1]).to_csv(index=False, header=False)
    assert load(text).y.tolist() == [*"0101"]
    np.testing.assert_array_equal(load(text).X, X[:, :1])
    for doubtful in (
        rows.to_csv(index=False, header=False),
        rows.assign(y=[0, 1, 0, 1]).to_csv(header=False),
    ):
        with pytest.raises(ww.WhenwhyError, match='label="first"'):
            load(doubtful)
    np.testing.assert_array_equal(load(doubtful, id="column 1", label="last").X, X[:, :1])


def test_padding_is_not_data(load):
    assert load("id,t0,t1,t2\na,1,,3\nb,4,5,\n").lengths.tolist() == [3, 2]
    padded = STEPS.copy()
    padded.loc[8:9, CHANNELS] = np.nan
    assert load(padded).lengths.tolist() == [5, 3, 5, 5]
    zeros = pd.DataFrame(np.tril(np.ones((6, 6))))
    assert "padding=0" in load(zeros).notes[0]
    assert load(zeros, padding=0).lengths.tolist() == [1, 2, 3, 4, 5, 6]


LOG = (
    "Time,Parameter,Value,Unit\n00:00,RecordID,9,\n00:07,HR,70,bpm\n00:37,HR,80,bpm\n26:10,pH,7,\n"
)


def test_irregular_times_stay_as_they_are_or_go_on_a_grid(load):
    data = load(LOG)
    assert (data.channels, data.units) == (("HR", "pH"), ("bpm", ""))
    assert (data.times[0].tolist(), data.time_unit) == ([7, 37, 1570], "min")
    np.testing.assert_array_equal(data.X[0], [[70, 80, np.nan], [np.nan, np.nan, 7]])
    even = load(LOG, every="12h")
    assert even.times[0].tolist() == [0, 720, 1440]
    np.testing.assert_array_equal(even.X[0], [[75, np.nan, np.nan], [np.nan, np.nan, 7]])
    with pytest.raises(ww.WhenwhyError, match="Use one unit"):
        load(LOG + "27:00,HR,1,Hz\n")


def test_duplicate_times(load):
    assert "values agree" in load("time,a\n0,1\n1,2\n1,2\n").notes[0]
    clash = "time,a\n0,1\n1,2\n\n1,4\n"
    with pytest.raises(ww.WhenwhyError, match=r"line 5 .* as line 3 has.*duplicates="):
        load(clash)
    kept = [load(clash, duplicates=how).X[0, 0, 1] for how in ("mean", "first", "last")]
    assert kept == [3, 2, 4]


def test_a_workbook_of_several_sheets(load, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Made by hand"]}).to_excel(book, sheet_name="Read me", index=False)
        STEPS.to_excel(book, sheet_name="Runs", index=False, startrow=3, startcol=2)
    assert_is_the_data(load(path))
    with pd.ExcelWriter(path, mode="a") as book:
        pd.DataFrame({"a": [1.125, "1,5", "2,125"]}).to_excel(book, sheet_name="More", index=False)
    with pytest.raises(ww.WhenwhyError, match=r"Runs, More.*sheet="):
        load(path)
    assert load(path, sheet="more").X.tolist() == [[[1.125, 1.5, 2.125]]]


def test_a_sheet_keeps_its_ids_as_written_and_its_gaps(load, tmp_path):
    path = tmp_path / "toy.xlsx"
    pd.DataFrame({"id": [1.1, 1.1, 1.2, 1.2], "a": [1, 2, 4, 3]}).to_excel(path, index=False)
    assert load(path).ids.tolist() == ["1.1", "1.2"]
    pd.DataFrame({"a": [1, np.nan, 4, 3]}).to_excel(path, index=False)
    np.testing.assert_equal(load(path).X, [[[1, np.nan, 4, 3]]])
