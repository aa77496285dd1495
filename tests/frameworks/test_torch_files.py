import functools
import pickle

import cloudpickle
import pytest
import torch
from toys import Lambda, assert_close, cnn, noise

import whenwhy as ww

X = noise(5, 1, 24)
METHODS = {
    "integrated_gradients": {},
    "occlusion": {"window": 4},
    "grad_cam": {"layer": "6", "relu": False},
}


def exported(module, batch, **settings):
    return torch.export.export(module, (torch.zeros(batch, 1, 24),), **settings)


@functools.cache
def maps_of_the_original(method):
    return ww.explain(cnn(), X, method, **METHODS.get(method, {})).values


def assert_explained_as_the_original(model, *methods):
    for method in methods:
        why = ww.explain(model, X, method, **METHODS.get(method, {}))
        assert_close(why.values, maps_of_the_original(method))
    box = ww.wrap(model).bind(ww.Dataset(X), flat=False)
    assert_close(pickle.loads(cloudpickle.dumps(box)).outputs(X), cnn()(torch.tensor(X)))


def test_a_pt2_file_has_layers_and_a_graph_whatever_its_batch_size(tmp_path):
    torch.export.save(exported(cnn(), 3), tmp_path / "model.pt2")
    model = ww.load_model(tmp_path / "model.pt2", trust=True)
    assert_explained_as_the_original(model, *METHODS, "lrp", "cam")
    assert_explained_as_the_original(model.module(), "saliency")
    with pytest.raises(ww.WhenwhyError, match=r"exported for shape \[1, 24\]"):
        ww.explain(model, X[..., :20], "saliency")


def test_batches_are_padded_where_their_size_is_built_in():
    layers = cnn()
    layers[8] = Lambda(lambda _, x: x.view(len(x), -1))
    assert_explained_as_the_original(exported(layers, 3), *METHODS)


def test_a_dynamic_batch():
    dynamic = ({0: torch.export.Dim("batch")},)
    assert_explained_as_the_original(exported(cnn(), 2, dynamic_shapes=dynamic), "occlusion", "lrp")


def test_a_length_beyond_the_exported_range_is_refused():
    model = Lambda(lambda _, x: x[:, 0, :3] * (1 if x.shape[2] <= 30 else -1))
    program = exported(model, 2, dynamic_shapes=({2: torch.export.Dim("t", min=4, max=30)},))
    assert ww.wrap(program).predict(X[..., :9]).tolist() == X[:, 0, :3].argmax(axis=1).tolist()
    with pytest.raises(ww.WhenwhyError, match="exported for shape"):
        ww.wrap(program).predict(noise(2, 1, 31))


def test_a_program_exported_in_training_mode_is_refused_and_left_alone():
    program = exported(cnn().train(), 2)
    before = program.state_dict["1.running_mean"].clone()
    with pytest.raises(ww.WhenwhyError, match="two different answers"):
        ww.explain(program, X, "saliency")
    assert torch.equal(program.state_dict["1.running_mean"], before)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_pt_file_holds_a_module_or_torchscript(tmp_path):
    path = tmp_path / "model.pt"
    torch.save(cnn().train(), path)
    assert_explained_as_the_original(ww.load_model(path, trust=True), "grad_cam")
    torch.jit.script(cnn().train()).save(path)
    assert_explained_as_the_original(ww.load_model(path, trust=True), "occlusion", "lrp")
    with pytest.raises(ww.WhenwhyError, match="TorchScript"):
        ww.explain(ww.load_model(path, trust=True), X, "grad_cam", layer="6")
    torch.save(cnn().state_dict(), path)
    with pytest.raises(ww.WhenwhyError, match="weights without their network"):
        ww.load_model(path, trust=True)


class Marker:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("suffix", [".pt", ".pt2", ".pkl", ".ww", ".onnx", ".h5", ".keras"])
def test_no_file_runs_code_without_trust(suffix, tmp_path):
    path, mark = tmp_path / f"model{suffix}", tmp_path / "ran"
    path.write_bytes(pickle.dumps(Marker(mark)))
    for opener in (ww.load_model, ww.read):
        with pytest.raises(ww.WhenwhyError):
            opener(path)
    assert not mark.exists()
