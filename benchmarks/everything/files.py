"""A data set written in each format that we read, and a model as the commands take it."""

import pickle

import numpy as np
import pandas as pd


def _joined(values, separator=","):
    return separator.join(map(str, values))


def _write_lines(path, lines):
    path.write_text("\n".join(lines) + "\n")
    return path


def write_ts(data, path):
    lines = [f"@problemName {data.name}", "@timestamps false", "@missing false"]
    lines += [f"@univariate {data.n_channels == 1}", "@equalLength true"]
    lines += [f"@classLabel true {' '.join(map(str, np.unique(data.y)))}", "@data"]
    cases = zip(data.X, data.y, strict=True)
    return _write_lines(path, lines + [":".join([*map(_joined, x), str(y)]) for x, y in cases])


def write_arff(data, path):
    steps = [f"@attribute t{step} numeric" for step in range(data.X.shape[-1])]
    rows = ["\\n".join(map(_joined, x)) for x in data.X]
    if data.n_channels > 1:
        steps = ["@attribute series relational", *steps, "@end series"]
        rows = [f"'{row}'" for row in rows]
    lines = ["@relation generated", *steps, "@attribute target {0,1}", "@data"]
    return _write_lines(path, lines + [f"{row},{y}" for row, y in zip(rows, data.y, strict=True)])


def write_tsf(data, path):
    lines = ["@relation generated", "@attribute series_name string", "@missing false", "@data"]
    series = data.X.reshape(-1, data.X.shape[-1])
    return _write_lines(path, lines + [f"T{i}:{_joined(x)}" for i, x in enumerate(series)])


def write_tsv(data, path):
    cases = zip(data.X, data.y, strict=True)
    return _write_lines(path, [_joined([y, *x.ravel()], "\t") for x, y in cases])


def long_table(data):
    cases, channels, steps = data.X.shape
    values = pd.DataFrame(data.X.transpose(0, 2, 1).reshape(-1, channels)).add_prefix("sensor")
    keys = {"id": np.arange(cases).repeat(steps), "time": np.tile(np.arange(steps), cases)}
    return pd.concat([pd.DataFrame(keys), values], axis=1)


def write_csv(data, path):
    long_table(data).to_csv(path, index=False)
    return path


def write_parquet(data, path):
    long_table(data).to_parquet(path)
    return path


def write_xlsx(data, path):
    long_table(data).to_excel(path, index=False)
    return path


def write_folder(data, path):
    path.mkdir()
    for case, rows in long_table(data).groupby("id"):
        rows.drop(columns="id").to_csv(path / f"case{case}.csv", index=False)
    return path


def write_npy(data, path):
    np.save(path, data.X)
    return path


def write_npz(data, path):
    np.savez(path, X=data.X, y=data.y)
    return path


def subject_arguments(given, model, folder):
    train = write_npz(given.train(), folder / "train.npz")
    test = write_npz(given.test(), folder / "test.npz")
    if hasattr(model, "save"):
        return [train, "--test", test, "--model", model.save(folder / "model.ww")]
    (path := folder / "model.pkl").write_bytes(pickle.dumps(model))
    return [train, "--test", test, "--model", path, "--trust"]
