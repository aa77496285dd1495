"""However a table was saved, it reads the same or is refused with the cause."""

import numpy as np
import pytest

import whenwhy as ww

CLEAN = "id,time,a,b,label\n1,0,1.5,-2,Up\n1,1,1234.25,3,Up\n2,0,0.125,4,Down\n2,1,7,5,Down\n"
HEADER, BODY = CLEAN.split("\n", 1)
CONTINENTAL = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,,\n  \n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", "|").replace("-", "−"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("1234.25", '"1,234.25"'),
        CLEAN.replace("3,Up", "3,up").replace("\n2,1", "\n2.0,1"),
        CLEAN + "Total,,1242.875,10,\n",
        CLEAN.replace("a,b", '"a\n(mV)",b'),
        CLEAN.replace("label", "label,note").replace("Up", 'Up,"x\n\n"').replace("Down", "Down,"),
        CONTINENTAL,
        CONTINENTAL.replace("1234", "1.234"),
        "sep=;\n" + CONTINENTAL.replace("1234", "1\xa0234"),
        f"{HEADER}\n" + BODY.replace("\n", ",\n"),
        "# " + CLEAN.replace(",", " "),
        f"{HEADER.upper()}\n{BODY}",
        f"{HEADER}\n,s,mV,-,\n{BODY}",
        "Bench 4, March\n\nExported,2024-03-01,,,\nRate,100,,,\n" + CLEAN,
        "Case,Case,Sensors,Sensors,Case\n" + CLEAN,
    ],
)
def test_the_same_table(load, text):
    data = load(text)
    assert data.X.tolist() == [[[1.5, 1234.25], [-2, 3]], [[0.125, 7], [4, 5]]]
    assert (data.ids.tolist(), data.y.tolist()) == ([1, 2], ["Up", "Down"])
    assert [name.lower() for name in data.channels] == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1.5", "about 1.5"), "line 2 has 'about 1.5' in column 'a'"),
        (CLEAN.replace("-2", "(2)"), r"line 2 has '\(2\)'"),
        ("Title\n\n" + CLEAN.replace(",7,", ",#DIV/0!,"), "line 7 has '#DIV/0!'"),
        (CONTINENTAL.replace(";7;", ";7.5;"), "line 5 has '7.5'"),
        (CLEAN + 200 * "2,1,7,5,Down\n" + '2,2,0,0,"Down\n2,3,0,0,Down\n', "206 is never closed"),
        (CLEAN.replace("Up", '"U\np"').replace(",5,", ",x,"), "line 7 has 'x' in column 'b'"),
        (CLEAN + CLEAN, "line 6 has"),
        (CLEAN[:-8], "line 5 .* has 3 cell"),
        ("1,2\n" + "1,0.5,0.2,0.1\n2,0.1,0.4,0.3\n" * 2, "line 1 .* has 2 cell"),
        (CLEAN.replace("a,b", "a,a"), "2 columns are called 'a'"),
        ("time,a\n0,1,234.5\n1,2,000.5\n", "2 names .* 3 cells"),
        ("".join(f"{i // 4},{i % 4},0.{i},1.5\n" for i in range(8)), "no header"),
        (HEADER, "no data rows"),
        ("time;a\n0;1.234\n1;900\n", "'1.234'.*decimal="),
        ('time,a\n0,"1,234"\n1,900\n', "'1,234'.*decimal="),
        ("date,a\n01/02/2024,1\n01/03/2024,2\n", "'01/02/2024'.*day-first"),
        ("date,a\n24/01/30,1\n24/01/31,2\n", "more than one way"),
        ("date,a\n13/01/2024,1\n01/14/2024,2\n", "line 3 has '01/14/2024'"),
        ("date,a\n2024-02-28,1\n2024-02-30,2\n", "line 3 has '2024-02-30'"),
        ("year,month,day,a\n2024,1,1,5\n2024,1,102,3\n", "line 3 has '102'.*no day"),
        ("year,month,hour,a\n2024,1,1,5\n2024,1,1e30,3\n", "line 3 has '1e30'.*no hour"),
        (f"time,a\n0:01,5\n0:02,3\n{2**63}:00,4\n", "line 4 .* no clock time"),
        ("time,a\n23:59,1\n00:00,2\n", "line 3 .* midnight"),
    ],
)
def test_what_cannot_be_read_one_way_is_refused(load, text, message):
    with pytest.raises(ww.WhenwhyError, match=message):
        load(text)


def test_the_decimal_mark_comes_from_any_row_or_from_the_user(load):
    assert load("time;a\n0;1.234\n1;900\n", decimal=",").X.tolist() == [[[1234, 900]]]
    late = "time;a\n" + "".join(f"{t};1.234\n" for t in range(6000)) + "6000;0,5\n"
    assert load(late).X[0, 0, [0, -1]].tolist() == [1234, 0.5]
    assert load("level\n1,5\n2\n0,25\n").X.tolist() == [[[1.5, 2, 0.25]]]


def test_missing_values_and_units(load):
    data = load("time,Force [N],on\n0,NA,True\n1,,false\n2,-999,n/a\n3,+4,true\n", missing=-999)
    np.testing.assert_array_equal(data.X[0], [[np.nan] * 3 + [4], [1, 0, np.nan, 1]])
    assert (data.channels, data.units) == (("Force", "on"), ("N", ""))
    np.testing.assert_array_equal(load("level\n1\n\n3\n\n").X, [[[1, np.nan, 3]]])


@pytest.mark.parametrize(
    ("header", "first", "second", "dates"),
    [
        ("when", "2024-01-02T18:00", "2024-01-13 06:00:00", None),
        ("when", "02/01/2024 18:00", "13/01/2024 06:00", None),
        ("when", "1/2/24 6:00 PM", "1/13/24 6:00 AM", None),
        ("when", "02.01.2024 18:00", "13.01.2024 06:00", None),
        ("when", "2024/01/02 18:00", "2024/01/13 06:00", None),
        ("when", "2 Jan 2024 18:00", "13-Jan-2024 06:00", None),
        ("when", "2024-01-02T19:00+01:00", "2024-01-13T06:00Z", None),
        ("when", "2024-01-02 18:00:00-05:00", "2024-01-13 06:00:00-05:00", None),
        ("date", "45293.75", "45304.25", None),
        ("timestamp", "1704218400000", "1705125600000", "unix"),
        ("time", "24010218", "24011306", "%y%m%d%H"),
        ("Date;Time", "02/01/2024;18:00:00", "13/01/2024;06:00:00", None),
        ("date;time", "20240102;18:00", "20240113;06:00", None),
        ("year;month;day;hour", "2024;1;2;18", "2024;1;13;6", None),
    ],
)
def test_the_same_dates(load, header, first, second, dates):
    data = load(f"{header};a\n{first};5\n{second};3\n", dates=dates)
    expected = np.array(["2024-01-02T18", "2024-01-13T06"], "M8[h]")
    np.testing.assert_array_equal(data.times[0], expected)
    assert data.X.tolist() == [[[5, 3]]]


def test_the_user_settles_day_and_month(load):
    text = "date,a\n01/02/2024,1\n01/03/2024,2\n"
    assert str(load(text, dates="day-first").times[0][1]).startswith("2024-03-01")
    assert str(load(text, dates="month-first").times[0][1]).startswith("2024-01-03")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"dates": "spreadsheet"}, "'1e30'.*no date"), ({"time": ["month", "day"]}, "make one time")],
)
def test_times_that_the_user_names_must_be_times(load, options, message):
    with pytest.raises(ww.WhenwhyError, match=message):
        load("time,month,day,a\n1,1,2,5\n1e30,1,3,3\n", **options)


@pytest.mark.parametrize("separator", ["\t", ";", "   "])
@pytest.mark.parametrize("quote", ["", '"'])
def test_a_few_long_rows_read_as_short_ones_do(load, separator, quote):
    X = np.random.default_rng(0).normal(size=(3, 600))
    X[1, 7] = np.nan
    gap = "NaN" if separator[0] == " " else ""
    rows = [[quote + y + quote, *map(repr, x)] for y, x in zip("aba", X.tolist(), strict=True)]
    text = "".join(separator.join(row).replace("nan", gap) + "\r\n\r\n" for row in rows)
    data = load(text, label="first")
    np.testing.assert_equal(data.X[:, 0], X)
    assert data.y.tolist() == [*"aba"]
    with pytest.raises(ww.WhenwhyError, match="line 5 has 'x' in column 'column 4'"):
        load(text.replace(rows[2][3], "x"), label="first")
    with pytest.raises(ww.WhenwhyError, match=r"line 7 .* has 2 cell"):
        load(f"{text}b{separator}1\n", label="first")
