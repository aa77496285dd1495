from pathlib import Path

TABLE = (
    "id;date;Force (N);b\n1;31.01.2024;1,5;2\n1;01.02.2024;;3\n2;31.01.2024;4;1\n2;01.02.2024;6;1\n"
)


def test_it_shows_how_a_file_was_understood(run):
    Path("runs.csv").write_text(TABLE)
    Path("y.csv").write_text("id,label\n1,ok\n2,bad\n3,ok\n")
    status, text = run("inspect runs.csv --labels y.csv")
    assert status == 0 and "one row a step; ids in 'id'; times in 'date'" in text
    assert "2024-01-31 to 2024-02-01, 1 day apart" in text and "bad (1), ok (1)" in text
    assert "1 label with no case: 3" in text
    assert "Force (N) 1.5 6 1" in " ".join(text.split())
    assert "(1 of 8) were filled with -1" in run("inspect runs.csv --fill -1")[1]


def test_errors_name_flags_and_not_arguments(run):
    Path("days.csv").write_text("date,a\n01/02/2024,1\n01/03/2024,2\n")
    status, text = run("inspect days.csv")
    assert status == 2 and "--dates day-first" in text and "dates=" not in text


def test_a_test_file_is_lined_up_with_the_training_file(run):
    Path("train.csv").write_text("time,a,b\n0,1,20\n1,3,10\n")
    Path("test.csv").write_text("time,B,a\n0,30,\n1,40,\n")
    text = run("inspect train.csv --test test.csv --fill linear")[1]
    assert " ".join(text.split()).endswith("a 2 2 0 B 30 40 0")
    Path("test.csv").write_text("time,a,c\n0,1,2\n1,0,1\n")
    assert "2 channel(s) (a, c)" in run("inspect train.csv --test test.csv")[1]


def test_static_features_and_the_unit_of_time(run):
    Path("stays.csv").write_text("id,time (ms),age,ward,a\n1,0,70,A,5\n1,8,70,A,3\n2,0,9,B,4\n")
    text = run("inspect stays.csv --static age,ward")[1]
    assert "1 channel" in text and "Static:  age, ward" in text and "0 to 8 ms, 8 ms apart" in text
