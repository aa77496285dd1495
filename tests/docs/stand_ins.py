"""Small files that stand in for a reader's own, under the names that the examples give them."""

import numpy as np
import pandas as pd

import whenwhy as ww


def _labelled_rows(split):
    data = ww.load("ItalyPowerDemand", split=split)[:60]
    table = pd.DataFrame(data.X[:, 0]).add_prefix("t")
    return table.assign(label=np.where(data.y == "1", "normal", "abnormal"))


def _keras_model(path):
    import keras

    layers = [
        keras.Input((24, 1)),
        keras.layers.Conv1D(8, 5, activation="relu", name="features"),
        keras.layers.Flatten(),
        keras.layers.Dense(2, activation="softmax"),
    ]
    keras.utils.set_random_seed(0)
    model, rows = keras.Sequential(layers), _labelled_rows("train")
    model.compile(keras.optimizers.Adam(0.02), "sparse_categorical_crossentropy")
    is_abnormal = rows.pop("label") == "abnormal"
    model.fit(rows.to_numpy()[..., None], is_abnormal.to_numpy(int), epochs=10, verbose=0)
    model.save(path)


def _runs(path):
    X = ww.load("BasicMotions", split="train").X[:, :3, :20]
    index = pd.MultiIndex.from_product([range(len(X)), range(20)], names=["id", "time"])
    steps = X.transpose(0, 2, 1).reshape(-1, 3)
    pd.DataFrame(steps, index, columns=["force", "torque", "angle"]).to_csv(path)


def _outcomes(path):
    is_calm = np.isin(ww.load("BasicMotions", split="train").y, ["Standing", "Walking"])
    pd.Series(np.where(is_calm, "normal", "fault"), name="label").rename_axis("id").to_csv(path)


def _plant(path):
    rng, hours = np.random.default_rng(0), np.arange(360)
    load = 5 + 2 * np.sin(2 * np.pi * hours / 24) + rng.normal(0, 0.3, len(hours))
    oil = 20 + 3 * np.roll(load, 3) + rng.normal(0, 0.3, len(hours))
    dates = pd.date_range("2024-01-01", periods=len(hours), freq="h", name="date")
    pd.DataFrame({"load": load, "oil": oil}, dates).to_csv(path)


WRITERS = {
    "train.csv": lambda path: _labelled_rows("train").to_csv(path, index=False),
    "test.csv": lambda path: _labelled_rows("test").to_csv(path, index=False),
    "huge.npy": lambda path: np.save(path, ww.load("ItalyPowerDemand", split="test").X[:16]),
    "model.keras": _keras_model,
    "runs.csv": _runs,
    "outcomes.csv": _outcomes,
    "plant.csv": _plant,
}
