"""These run on the user's back end, or torch. The last test repeats them on the others."""

import importlib.util
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from toys import assert_close, noise

import whenwhy as ww
from whenwhy.blackbox.frameworks import choose_keras_back_end, import_keras, keras_layers
from whenwhy.blackbox.local.split import local_network

keras = import_keras()
L = keras.layers
X = noise(4, 2, 23)


def randomised(model):
    rng = np.random.default_rng(0)
    for weight in model.weights:
        size = 1.2 / np.sqrt(np.prod(weight.shape[:-1]) if len(weight.shape) > 1 else 8)
        values = rng.normal(0, size, weight.shape)
        weight.assign(1 + abs(values) if "variance" in weight.name else values)
    return model


def chain(*layers, shape=(23, 2)):
    return randomised(keras.Sequential([keras.Input(shape), *layers]))


def pooled(*extra):
    blocks = [
        layer
        for name in ("first", "second")
        for layer in (L.Conv1D(6, 3, padding="same"), L.BatchNormalization(), L.ReLU(name=name))
    ]
    return chain(*blocks, *extra, L.GlobalAveragePooling1D(), L.Dense(1, activation="sigmoid"))


def branched():
    x = keras.Input((None, 2))
    inner = keras.Sequential([keras.Input((None, 4)), L.Conv1D(4, 2, padding="causal"), L.ELU()])
    shared = L.Conv1D(4, 3, padding="same", dilation_rate=2, activation="gelu")
    h = shared(shared(L.Conv1D(4, 1, use_bias=False)(x)))
    h = L.Add()([h, inner(h)]) + h
    h = L.Multiply()([h, L.Dense(4, activation="sigmoid")(L.GlobalAveragePooling1D()(h))])
    h = L.Concatenate()([L.LayerNormalization()(h), L.Average()([x, x])])
    return randomised(keras.Model(x, L.Dense(3)(L.GlobalMaxPooling1D()(h))))


KNOWN = {
    "branched": branched,
    "strided": lambda: chain(
        L.Normalization(mean=[1.0, -2.0], variance=[4.0, 0.5]),
        L.Conv1D(4, 4, strides=2, padding="same", activation="leaky_relu"),
        L.SeparableConv1D(4, 3, depth_multiplier=2, padding="same"),
        L.MaxPooling1D(3, strides=2, padding="same"),
        *(L.UpSampling1D(2), L.ZeroPadding1D((1, 2)), L.Cropping1D((2, 0))),
        *(L.DepthwiseConv1D(2), L.PReLU(shared_axes=[1]), L.AveragePooling1D(2), L.Dropout(0.5)),
        *(L.Flatten(), L.Dense(3, activation="softmax")),
    ),
    "recurrent": lambda: chain(
        L.Bidirectional(L.GRU(3, return_sequences=True)),
        L.TimeDistributed(L.Dense(4)),
        L.SimpleRNN(3, return_sequences=True, go_backwards=True),
        L.LSTM(3),
    ),
    "image": lambda: chain(
        *(L.Rescaling(0.5, 1), L.Permute((2, 1)), L.Reshape((2, 23, 1))),
        L.Conv2D(3, (1, 4), padding="same", activation="tanh"),
        *(L.BatchNormalization(scale=False), L.MaxPooling2D((1, 2)), L.Flatten(), L.Dense(2)),
    ),
}


class Same(L.Layer):
    """It changes nothing, but has no twin."""

    def call(self, x):
        return x


def network_of(model, data=X):
    """As values, its outputs keep a final softmax or sigmoid."""
    return ww.wrap(model, output="values").bind(ww.Dataset(data), flat=False).network


def by_keras(model, given):
    return keras.ops.convert_to_numpy(model(keras.tree.map_structure(keras.ops.array, given)))


@pytest.mark.parametrize("name", KNOWN)
def test_known_layers_are_rebuilt_and_answer_as_keras_does(name):
    model, other = KNOWN[name](), 3 * noise(90, 2, 23, seed=1)
    network = network_of(model)
    assert network.obstacle is None
    assert_close(network(other), by_keras(model, other.swapaxes(1, 2)))


def test_a_rebuilt_convolutional_model_gets_the_fast_paths():
    network = network_of(pooled())
    x = network.tensor(X)
    graph = network.graph(x)
    assert [node.name for node in graph.nodes][:4] == ["convolution", "relu"] * 2
    assert local_network(graph, x).bias is not None


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("integrated_gradients", {"baseline": 0}),
        ("occlusion", {"window": 4, "baseline": 0}),
        ("grad_cam", {"layer": "second", "relu": False}),
    ],
)
def test_the_twin_and_the_back_end_give_the_same_maps(method, options):
    known, unknown = pooled(), pooled(Same())
    assert "Same" in network_of(unknown).obstacle
    maps = [ww.explain(model, X, method, **options).values for model in (known, unknown)]
    assert_close(*maps, 1e-3)
    assert "call" not in vars(unknown.get_layer("second"))


def test_a_method_that_needs_a_graph_traces_the_torch_back_end_or_names_the_layer():
    if keras.backend.backend() == "torch":
        assert_close(
            *(ww.explain(model, X, "cam").values for model in (pooled(Same()), pooled())), 1e-3
        )
    else:
        with pytest.raises(ww.WhenwhyError, match=r"\(Same\) has no twin"):
            ww.explain(pooled(Same()), X, "cam")


def test_a_confident_model_is_read_at_its_logit():
    model = pooled()
    expected = ww.explain(model, X, "saliency", score="logit", target=1).values
    model.layers[-1].bias.assign([30.0])
    assert_close(ww.explain(model, X, "saliency", score="logit").values, expected)


def test_a_twin_that_differs_is_not_used(monkeypatch):
    monkeypatch.setitem(keras_layers._ACTIVATIONS, "tanh", keras_layers.F.hardtanh)
    model = chain(L.Conv1D(3, 3, activation="tanh"), L.GlobalAveragePooling1D())
    network = network_of(model)
    assert "different outputs" in network.obstacle
    assert_close(network(X), by_keras(model, X.swapaxes(1, 2)))


def test_the_user_s_own_function_is_not_taken_for_its_namesake():
    def relu(x):
        return keras.ops.clip(x, 0, 50)

    model = chain(L.Conv1D(3, 3, activation=relu), L.GlobalAveragePooling1D())
    assert_close(network_of(model)(100 * X), by_keras(model, 100 * X.swapaxes(1, 2)))


def test_grad_cam_takes_the_last_convolution():
    model = chain(
        L.Conv1D(3, 3), L.Conv1D(3, 3, name="last"), L.Masking(), L.GlobalAveragePooling1D()
    )
    assert network_of(model).last_convolution() == "last"


def test_masks_are_left_to_keras():
    model = chain(L.Masking(), L.Dense(3), L.GlobalAveragePooling1D())
    padded = X * (np.arange(23) < 9)
    assert_close(network_of(model)(padded), by_keras(model, padded.swapaxes(1, 2)))


def test_a_subclass_has_gradients():
    class Own(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = L.Dense(2)

        def call(self, x):
            return self.dense(keras.ops.sum(x, axis=1))

    model = Own()
    with pytest.raises(ww.WhenwhyError, match="no weights"):
        ww.explain(model, X, "saliency")
    model(X.swapaxes(1, 2))
    why = ww.explain(model, X, "saliency", form="signed", target=0, score="logit")
    assert_close(why.values, np.broadcast_to(model.get_weights()[0][:, :1], X.shape))


def test_the_layout_comes_from_the_layers_even_where_the_sizes_are_equal():
    square, first = noise(3, 4, 4), {"data_format": "channels_first"}
    model = chain(L.Conv1D(3, 2), L.GlobalAveragePooling1D(), shape=(4, 4))
    assert_close(network_of(model, square)(square), by_keras(model, square.swapaxes(1, 2)))
    model = chain(L.Conv1D(3, 2, **first), L.GlobalAveragePooling1D(**first), shape=(4, 4))
    assert_close(network_of(model, square)(square), by_keras(model, square))
    model = chain(L.Conv1D(3, 2, **first), L.Flatten(), shape=(4, 4))
    assert_close(network_of(model, square)(square), by_keras(model, square))
    model = chain(L.Dense(3), shape=(16,))
    assert_close(network_of(model, square)(square), by_keras(model, square.reshape(3, 16)))
    with pytest.raises(ww.WhenwhyError, match="time on the middle axis"):
        ww.explain(pooled(), X.swapaxes(1, 2), "saliency")
    with pytest.raises(ww.WhenwhyError, match=r"conv1d.* incompatible .* No layout= fits"):
        ww.explain(chain(L.Conv1D(2, 3), L.GlobalAveragePooling1D(), shape=(None, 1)), X, "cam")


@pytest.mark.parametrize("layer", [L.Identity, Same])
def test_further_inputs_go_by_name(layer):
    age, series = keras.Input((1,), name="age"), keras.Input((23, 2), name="pulse")
    features = L.Concatenate()([layer()(age), L.GlobalAveragePooling1D()(series)])
    model = randomised(keras.Model({"pulse": series, "age": age}, L.Dense(2)(features)))
    ages = np.arange(4.0)
    data = ww.Dataset(X, inputs={"age": ages})
    outputs = ww.wrap(model).bind(data, flat=False).predict(data)[0]
    assert_close(outputs, by_keras(model, {"age": ages[:, None], "pulse": X.swapaxes(1, 2)}))
    with pytest.raises(ww.WhenwhyError, match="takes 2 inputs"):
        ww.explain(model, X, "saliency")


@pytest.mark.parametrize("extra", [[], [L.Masking()]])
def test_it_can_be_sent_to_a_worker(extra):
    import cloudpickle

    network = network_of(pooled(*extra))
    assert_close(pickle.loads(cloudpickle.dumps(network))(X), network(X))


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_files_open_in_safe_mode(suffix, tmp_path):
    model, path = pooled(), tmp_path / f"model{suffix}"
    model.save(path)
    assert_close(network_of(ww.load_model(path))(X), by_keras(model, X.swapaxes(1, 2)))
    chain(L.Lambda(lambda x: 2 * x, output_shape=(23, 2)), L.GlobalAveragePooling1D()).save(path)
    with pytest.raises(ww.WhenwhyError, match="add --trust"):
        ww.load_model(path)
    assert_close(network_of(ww.load_model(path, trust=True))(X), 2 * X.mean(axis=2))


@pytest.mark.parametrize(
    ("variable", "in_file", "expected"),
    [("", None, "torch"), ("jax", "numpy", "jax"), ("", "numpy", "numpy"), ("", "absent", "torch")],
)
def test_the_back_end_is_the_user_s_or_else_torch(
    variable, in_file, expected, tmp_path, monkeypatch
):
    monkeypatch.delitem(sys.modules, "keras")
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    monkeypatch.setenv("KERAS_BACKEND", variable)
    if in_file:
        (tmp_path / "keras.json").write_text(f'{{"backend": "{in_file}"}}')
    choose_keras_back_end()
    assert os.environ["KERAS_BACKEND"] == expected


@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
def test_other_back_end(backend):
    if importlib.util.find_spec(backend) is None:
        pytest.skip(f"{backend} is not installed")
    command = [sys.executable, "-m", "pytest", __file__, "-k", "not other_back_end"]
    run = subprocess.run(
        command, env=os.environ | {"KERAS_BACKEND": backend}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout
