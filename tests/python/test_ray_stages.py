"""What a Ray worker does with a batch, on each device. No Ray runs here, so a machine without it can test its GPU."""

import importlib.util
import inspect
import sys
from unittest import mock

import numpy as np
import pytest
from PIL import Image

import pixfuse as px
from kinds import close, noise, same


@pytest.fixture
def stages(monkeypatch):
    absent = mock.Mock(**{"is_initialized.return_value": False})
    monkeypatch.setitem(sys.modules, "ray", absent)
    monkeypatch.setitem(sys.modules, "ray.data", absent.data)
    spec = importlib.util.find_spec("pixfuse.ray")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def ragged(images):
    column = np.empty(len(images), object)
    for index, image in enumerate(images):
        column[index] = image
    return column


def test_a_batch_of_mixed_images_gives_their_totals(stages, device):
    grey, rgb = noise((9, 20)), noise((12, 7, 3))
    part = stages._summarize_batch({"x": ragged([grey[None], rgb])}, "x", None, "HWC", device.device)
    samples = np.concatenate([grey.reshape(-1, 1).repeat(3, 1), rgb.reshape(-1, 3)])
    close(px.Summary.from_json(part["summary"][0]).std, samples.std(0))


@pytest.mark.parametrize("shape", [(3, 8, 8), (8, 14, 14)])
def test_rows_that_could_be_planar_need_a_layout(stages, shape):
    default = inspect.signature(stages.summarize).parameters["layout"].default
    rows = noise((2, *shape))
    for column in (rows, ragged(rows)):
        with pytest.raises(ValueError, match="layout="):
            stages._summarize_batch({"x": column}, "x", None, default, "cpu")
        part = stages._summarize_batch({"x": column}, "x", None, "CHW", "cpu")
        close(px.Summary.from_json(part["summary"][0]).mean, rows.mean(axis=(0, 2, 3)))


def test_a_batch_of_mixed_images_gives_pillows_tensors(stages, device):
    images = [noise((30, 41)), noise((25, 19, 3)), noise((50, 33, 4)), noise((21, 22, 2))]
    stage = stages.ToTensor((16, 12), output="tensor", mean=0.5, std=0.25, device=device.device)
    batch = stage({"image": ragged(images), "label": [5, 6, 7, 8]})
    resized = [Image.fromarray(image).convert("RGB").resize((12, 16), Image.BILINEAR) for image in images]
    assert (list(batch), type(batch["tensor"])) == (["image", "label", "tensor"], np.ndarray)
    close(batch["tensor"], (np.stack(resized).transpose(0, 3, 1, 2) / 255 - 0.5) / 0.25, atol=1e-6)


def test_planar_grey_and_empty_batches_keep_their_shapes(stages):
    planes = noise((2, 3, 8, 9))
    same(stages.ToTensor((8, 9), layout="CHW", dtype="uint8")({"image": planes})["image"], planes)
    same(stages.ToTensor((8, 9), channels=1, dtype="uint8")({"image": planes[:, 0]})["image"], planes[:, :1])
    assert stages.ToTensor(preset="imagenet")({"image": []})["image"].shape == (0, 3, 224, 224)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda s: s.ToTensor((0, 4)), "size"),
        (lambda s: s.ToTensor((4, 4), mean=[1, 2]), "mean"),
        (lambda s: s.ToTensor((4, 4), device="cuda:1"), "Ray picks"),
        (lambda s: s.ToTensor((4, 4), channels=1)({"image": noise((1, 8, 8, 3))}), r"shape \(8, 8, 3\)"),
        (lambda s: s.ToTensor((4, 4))({"image": ragged([b"\xff\xd8"])}), "is a bytes"),
        (lambda s: s.ToTensor((4, 4))({"photo": []}), "no column 'image'"),
        (lambda s: s.summarize(None, layout="NCHW"), "layout"),
    ],
)
def test_bad_input_names_its_cause(stages, call, words):
    with pytest.raises(ValueError, match=words):
        call(stages)
