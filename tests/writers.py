"""Random data sets as files, in every format and in many spellings. The fuzzer starts from them.

A writer takes a generator, and returns the file's bytes and the fields that must be read back.
"""

import csv
import io

import numpy as np
import pandas as pd

WORDS = ["Walking", "sit down", "größer", "it's", 'a "b"', "x,y", "50%", "back\\slash", "{c}"]
CHANNELS = ["force", "angle", "speed"]


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def random_cases(rng, *, channels=True, ragged=True, words=WORDS):
    """Series with gaps but no padding, and class labels or numeric targets."""
    count, n_channels = rng.integers(4, 8), rng.integers(1, 4) if channels else 1
    lengths = rng.integers(5, 12, count if ragged and pick(rng, True, False) else 1)
    X = []
    for length in np.resize(lengths, count):
        x = rng.normal(size=(n_channels, length)) * 10.0 ** rng.integers(-8, 9)
        x[:, 1:-1][rng.random((n_channels, length - 2)) < 0.1] = np.nan
        X.append(x)
    classes = rng.choice(words, 2, replace=False)
    return X, pick(rng, np.resize(classes, count), rng.normal(size=count)).tolist()


def spelled(values, missing):
    return [missing if np.isnan(value) else repr(value) for value in values.tolist()]


def as_bytes(rng, lines):
    """With any line end, and maybe a byte-order mark and empty lines."""
    end = pick(rng, "\n", "\r\n", "\r", "\n\n")
    return (pick(rng, "", "\ufeff") + end.join(lines) + end).encode()


def padded(X):
    longest = max(x.shape[1] for x in X)
    return [np.pad(x, [(0, 0), (0, longest - x.shape[1])], constant_values=np.nan) for x in X]


def ts(rng):
    X, y = random_cases(rng)
    is_timed, missing, comma = pick(rng, False, True), pick(rng, "?", "NaN"), pick(rng, ",", ", ")
    start = pick(rng, 3, 0.5, np.datetime64("2024-02-28T23:59:58"))
    times = [start + 2 * np.arange(x.shape[1]) for x in X]
    task = f"@classLabel true {' '.join(y[:2])}" if isinstance(y[0], str) else "@targetLabel True"
    header = [f"@timeStamps {is_timed}", f"@univariate {len(X[0]) == 1}", task]
    header += [f"@equalLength {len(set(map(len, times))) == 1}", "@problemName toy"]
    lines = ["# @data: made up", *rng.permutation(header), pick(rng, "@data", "@DATA")]
    for x, label, clock in zip(X, y, times, strict=True):
        rows = [spelled(row, missing) for row in x]
        if is_timed:
            rows = [[f"({t},{value})" for t, value in zip(clock, row, strict=True)] for row in rows]
        lines.append(":".join([*map(comma.join, rows), str(label)]))
    return as_bytes(rng, lines), {"X": X, "y": y, "times": times if is_timed else None}


def arff(rng):
    def quoted(text):
        mark = pick(rng, "'", '"')
        escaped = text.replace("\\", "\\\\").replace(mark, "\\" + mark).replace("\n", "\\n")
        return mark + escaped + mark

    X, y = random_cases(rng, channels=(is_relational := pick(rng, False, True)))
    for x in X:
        x[:, 0] = 0  # which a sparse line leaves out
    ids, numeric = [f"case {n}" for n in range(len(X))], pick(rng, "numeric", "REAL", "integer")
    steps = [f"@attribute att{t} {numeric}" for t in range(padded(X)[0].shape[1])]
    if is_relational:
        steps = ["@attribute series relational", *steps, "@end series"]
    is_nominal = isinstance(y[0], str)
    target = "{" + ", ".join(map(quoted, dict.fromkeys(y))) + "}" if is_nominal else "numeric"
    lines = ["% made up", "@RELATION toy", "@attribute 'its name' string", *steps]
    lines += [f"@ATTRIBUTE target {target} % what to predict", "@data"]
    for x, label, id in zip(padded(X), y, ids, strict=True):
        rows = [spelled(row, "?") for row in x]
        series = [quoted("\n".join(map(",".join, rows)))] if is_relational else rows[0]
        values = [quoted(id), *series, quoted(label) if is_nominal else repr(label)]
        pairs = [f"{at} {value}" for at, value in enumerate(values) if value != "0.0"]
        sparse = ", ".join(pairs[:-1] if is_nominal and label == y[0] else pairs)
        line = pick(rng, ",".join(values), " , ".join(values), "\t".join(values), f"{{{sparse}}}")
        lines.append(line + pick(rng, "", ", {2.5}", " % it's a remark"))
    return as_bytes(rng, lines), {"X": X, "y": y, "ids": ids}


def tsf(rng):
    X, _ = random_cases(rng, channels=False)
    rhythms = {"yearly": {"years": 1}, "quarterly": {"months": 3}, "monthly": {"months": 1}}
    rhythms |= {"weekly": {"weeks": 1}, "half_hourly": {"minutes": 30}, "4_seconds": {"seconds": 4}}
    frequency = pick(rng, *rhythms)
    lines = ["# made up", "@relation toy", "@attribute series_name string"]
    lines += ["@attribute start_timestamp date", f"@frequency {frequency}", "@data"]
    ids, times = [f"T{n}" for n in range(len(X))], []
    for x, id in zip(X, ids, strict=True):
        start = pd.Timestamp(pick(rng, "1999-12-31 18:30", "2020-02-29", "1971-05-01 00:00:01"))
        lines.append(f"{id}:{start:%Y-%m-%d %H-%M-%S}:{','.join(spelled(x[0], '?'))}")
        offsets = ({k: n * v for k, v in rhythms[frequency].items()} for n in range(x.shape[1]))
        times.append(np.array([start + pd.DateOffset(**offset) for offset in offsets], "M8[s]"))
    return as_bytes(rng, lines), {"X": X, "ids": ids, "times": times}


def ucr(rng):
    X, y = random_cases(rng, channels=False, words=["-1", "1", "2"])
    between, rows = pick(rng, "\t", ",", "  "), zip(padded(X), y, strict=True)
    lines = [between.join([str(label), *spelled(x[0], "NaN")]) for x, label in rows]
    return as_bytes(rng, lines), {"X": X, "y": y}


def random_array(rng):
    X, y = random_cases(rng, ragged=False)
    return np.array(X, pick(rng, "<f4", "<f8", ">f4", ">f8"), order=pick(rng, "C", "F")), y


def npy(rng):
    X, file = random_array(rng)[0], io.BytesIO()
    np.lib.format.write_array(file, X, version=(pick(rng, 1, 2, 3), 0))
    return file.getvalue(), {"X": list(X)}


def npz(rng):
    (X, y), file = random_array(rng), io.BytesIO()
    fields = {"y": y, "ids": np.arange(len(X)) + 7, "channels": CHANNELS[: X.shape[1]]}
    times = np.datetime64("2024-01-01") + np.arange(X.shape[2])
    pick(rng, np.savez, np.savez_compressed)(file, X=X, times=times, **fields)
    return file.getvalue(), fields | {"X": list(X), "times": [times] * len(X)}


def random_frame(rng):
    """In any of the four layouts, with its keys anywhere among the columns."""
    X, y = random_cases(rng, words=[*WORDS, "two\nlines"])
    ids, channels = [f"run {n}" for n in range(len(X))], CHANNELS[: len(X[0])]
    start = pick(rng, 0, 0.25, np.datetime64("2024-02-27T23", "s"))
    times = [start + 3600 * np.arange(x.shape[1]) for x in X]
    fields = {"X": X, "y": y, "ids": ids, "channels": channels}
    layout = pick(rng, "steps", "values", "channels", "cases")
    parts = []
    for x, id, label, clock in zip(X, ids, y, times, strict=True):
        if layout in ("steps", "values"):
            part = pd.DataFrame(x.T, columns=channels).assign(time=clock)
            part = part.melt("time", var_name="kind") if layout == "values" else part
        elif layout == "channels":
            part = pd.DataFrame(x).add_prefix("t").assign(channel=channels)
        else:
            names = [f"{channel}_{t}" for channel in channels for t in range(x.shape[1])]
            part = pd.DataFrame(x.reshape(1, -1), columns=names)
        parts.append(part.assign(id=id, label=label))
    frame = pd.concat(parts, ignore_index=True)
    if "time" not in frame and len(channels) == 1:
        del fields["channels"]
    fields["times"] = times if "time" in frame else None
    for name in frame.columns.intersection(["id", "time", "label", "kind", "channel"]):
        frame.insert(rng.integers(frame.shape[1]), name, frame.pop(name))
    return frame, fields


def delimited(rng):
    frame, fields = random_frame(rng)
    between = pick(rng, ",", ";", "\t", "|")
    text = frame.to_csv(
        sep=between,
        decimal="." if between == "," else pick(rng, ".", ","),
        na_rep=pick(rng, "", "NA", "null"),
        quoting=pick(rng, csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
        lineterminator=pick(rng, "\n", "\r\n"),
        date_format=pick(rng, None, "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p"),
        index=False,
    )
    return (pick(rng, "", "\ufeff", "Exported from bench 4\n\n") + text).encode(), fields


def parquet(rng):
    frame, fields = random_frame(rng)
    frame = pick(rng, frame, frame.set_index("id"), frame.astype({"id": "category"}))
    options = {"compression": pick(rng, None, "snappy"), "row_group_size": pick(rng, 7, 1000)}
    return frame.to_parquet(**options), fields


def xlsx(rng):
    (frame, fields), file = random_frame(rng), io.BytesIO()
    frame.to_excel(file, index=False, startrow=pick(rng, 0, 2), startcol=pick(rng, 0, 1))
    return file.getvalue(), fields


WRITERS = {".ts": ts, ".arff": arff, ".tsf": tsf, ".tsv": ucr, ".npy": npy, ".npz": npz}
WRITERS |= {".csv": delimited, ".parquet": parquet, ".xlsx": xlsx}
