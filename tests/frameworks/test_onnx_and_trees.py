import pickle

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toys import BUMP, assert_close, noise, planted

import whenwhy as ww

X, WEIGHTS = noise(5, 2, 6), noise(2, 6, seed=1)


def model_of(nodes, inputs, outputs, **constants):
    held = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, held)
    versions = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 1)]
    return helper.make_model(graph, opset_imports=versions, ir_version=9)


def linear(shape, weights, kind=TensorProto.FLOAT):
    nodes = [
        helper.make_node("Flatten", ["x"], ["f"]),
        helper.make_node("MatMul", ["f", "w"], ["y"]),
    ]
    w = weights.reshape(-1, 1).astype(helper.tensor_dtype_to_np_dtype(kind))
    x, y = (
        helper.make_tensor_value_info("x", kind, shape),
        helper.make_tensor_value_info("y", kind, None),
    )
    return model_of(nodes, [x], [y], w=w)


def occluded(model, data=X, **said):
    options = {"window": 1, "baseline": 0, "per_channel": True}
    return ww.explain(ww.wrap(model, output="values", **said), data, "occlusion", **options).values


@pytest.mark.parametrize(
    "model",
    [
        linear(["n", 2, 6], WEIGHTS),
        linear(["n", 6, 2], WEIGHTS.T),
        linear([None, 12], WEIGHTS, TensorProto.DOUBLE),
        linear([1, 2, 6], WEIGHTS),
        linear([4, "time", 2], WEIGHTS.T),
    ],
    ids=["first", "last", "flat and double", "batch of 1", "batch of 4"],
)
def test_layout_type_and_batch_size_are_as_declared(model):
    assert_close(occluded(model, X.astype(float)), X * WEIGHTS)


@pytest.mark.parametrize("shape", [["n", "a", "b"], [-1, -1, -1], None])
def test_a_layout_that_cannot_be_known_is_asked_for(shape):
    model = linear(shape, WEIGHTS.T)
    with pytest.raises(ww.WhenwhyError, match="layout="):
        occluded(model)
    assert_close(occluded(model, layout="channels_last"), X * WEIGHTS)


def test_a_file_opens_on_the_cpu_and_travels_with_its_outside_weights(tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(linear(["n", 2, 6], WEIGHTS), path, save_as_external_data=True, size_threshold=0)
    session = ww.load_model(path)
    assert session.get_providers() == ["CPUExecutionProvider"]
    sent = pickle.dumps(ww.wrap(session, output="values").bind(ww.Dataset(X), flat=False))
    for file in tmp_path.iterdir():
        file.unlink()
    assert_close(pickle.loads(sent).outputs(X)[:, 0], (X * WEIGHTS).sum(axis=(1, 2)))


def test_a_missing_provider_is_not_passed_over():
    with pytest.raises(ww.WhenwhyError, match="cannot use device"):
        occluded(linear(["n", 2, 6], WEIGHTS), device="cuda:99")


@pytest.mark.parametrize("scores", ["by_label", "p"])
def test_labels_come_from_a_converted_classifier(scores):
    ml, labels = {"domain": "ai.onnx.ml"}, {"classlabels_strings": ["low", "high"]}
    slopes = [-1.0] * 12 + [1.0] * 12
    nodes = [
        helper.make_node(
            "LinearClassifier", ["x"], ["label", "p"], coefficients=slopes, intercepts=[0.0, 0.0],
            post_transform="SOFTMAX", **labels, **ml,
        ),
        helper.make_node("ZipMap", ["p"], ["by_label"], **labels, **ml),
    ]  # fmt: skip
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", 12])
    model = model_of(nodes, [x], [onnx.ValueInfoProto(name=n) for n in ("label", scores)])
    why = ww.explain(model, X, "occlusion")
    assert why.prediction.tolist() == np.where(X.sum(axis=(1, 2)) > 0, "high", "low").tolist()
    assert why.score == "probability" and why.classes.tolist() == ["low", "high"]
    assert_close(why.confidence, 1 / (1 + np.exp(-2 * np.abs(X.sum(axis=(1, 2))))))


def test_further_inputs_are_cast_and_shaped():
    model = linear(["n", 2, 6], WEIGHTS)
    model.graph.input.insert(0, helper.make_tensor_value_info("gain", TensorProto.FLOAT, ["n", 1]))
    model.graph.node.append(helper.make_node("Mul", ["y", "gain"], ["z"]))
    model.graph.output[0].name = "z"
    gain = np.arange(5)
    data = ww.Dataset(X, inputs={"gain": gain})
    assert_close(occluded(model, data), X * WEIGHTS * gain[:, None, None])


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
@pytest.mark.parametrize("classes", [2, 3])
def test_boosted_trees_are_explained_by_their_margins_even_with_gaps(library, classes):
    if library == "xgboost":
        model = pytest.importorskip("xgboost").XGBClassifier(n_estimators=5, n_jobs=1)
    else:
        settings = {"n_estimators": 5, "min_child_samples": 3, "verbose": -1, "n_jobs": 1}
        model = make_pipeline(
            StandardScaler(), pytest.importorskip(library).LGBMClassifier(**settings)
        )
    data = planted(60, channels=2)
    y = np.where(data.y == "bump", 1, np.arange(60) % 4 * (classes == 3))
    data.X[y == 2, 0, :4] -= 3
    data.X[1, 0, 40] = np.nan
    model.fit(data.X.reshape(60, -1), y)
    why = ww.explain(model, data.X[1:2], "occlusion", background=data.X, window=8, stride=4)
    assert why.score == "margin" and why.prediction == [1]
    assert why.confidence == pytest.approx(model.predict_proba(data.X[1].reshape(1, -1))[0, 1])
    assert BUMP.start - 4 <= why.values[0].sum(axis=0).argmax() < BUMP.stop + 4


def test_boosted_regressors_give_values():
    table, y = X.reshape(5, -1), np.arange(5.0)
    for model in (
        pytest.importorskip("xgboost").XGBRegressor(n_estimators=3, n_jobs=1),
        pytest.importorskip("lightgbm").LGBMRegressor(n_estimators=3, verbose=-1, n_jobs=1),
    ):
        why = ww.explain(model.fit(table, y), X, "occlusion")
        assert why.classes is None
        assert_close(why.prediction, model.predict(table))


def test_an_estimator_s_labels_may_be_of_mixed_types_but_must_be_its_own():
    class Unsure:
        classes_ = np.array([0, 1, "unsure"], dtype=object)

        def predict(self, table):
            return np.array(
                [int(row[0] > 0) if abs(row[0]) > 0.5 else "unsure" for row in table], object
            )

    model, series = Unsure(), np.array([[0.1, 0], [2, 0], [-2, 0]])
    assert ww.wrap(model).predict(series).tolist() == ["unsure", "1", "0"]
    model.classes_ = np.arange(2)
    with pytest.raises(ww.WhenwhyError, match="not among its classes"):
        ww.wrap(model).predict(series)
