"""`to_tensor` and `placement`. Tests reuse a few structures, since each new one compiles on a GPU."""

import pickle

import numpy as np
import pytest
from PIL import Image

import pixfuse as px
from kinds import close, host, make, noise, same
from training import MEAN, STD, centre_crop, letterbox, photos, pillow, tensor

SIZE = (24, 32)
BOXES = [(10, 20, 100, 80), (0, 0, 451, 300), (200, 100, 1, 1), (440, 290, 11, 10)]


def near(actual, expected):
    close(actual, expected, rtol=0, atol=1e-6)


def crops(x, boxes):
    return [pillow(x[y : y + height, left : left + width], SIZE) for left, y, width, height in boxes]


def test_the_result_is_nchw_of_the_images_kind(kind):
    x = photos()[0]
    result = px.to_tensor(kind.put(x), SIZE, boxes=np.array(BOXES))
    assert isinstance(result, kind.type) and kind.device_of(result) == kind.device
    assert host(result).dtype == "float32"
    same(result, tensor(crops(x, BOXES)))


def test_imagenet_is_within_a_millionth_of_torchvision(device):
    transforms = pytest.importorskip("torchvision.transforms")
    steps = [transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
    expected = [transforms.Compose(steps)(Image.fromarray(x)).numpy() for x in photos()]
    near(px.to_tensor([device.put(x) for x in photos()], preset="imagenet"), expected)


def test_the_presets_follow_their_recipes(device):
    images = [device.put(x) for x in photos()]
    imagenet = tensor([centre_crop(x, 256, 224) for x in photos()], MEAN, STD)
    near(px.to_tensor(images, preset="imagenet"), imagenet)
    clip = [centre_crop(x, 224, 224, "bicubic") for x in photos()]
    mean, std = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
    near(px.to_tensor(images, preset="clip"), tensor(clip, mean, std))
    same(px.to_tensor(images, preset="yolo"), tensor([letterbox(x, (640, 640)) for x in photos()]))


def test_arguments_change_a_preset():
    x = photos()[1]
    imagenet = {"preset": "imagenet"}
    near(px.to_tensor(x, (288, 288), **imagenet), tensor([centre_crop(x, 329, 288)], MEAN, STD))
    near(px.to_tensor(x, short_side=235, mean=0.5, **imagenet), tensor([centre_crop(x, 235, 224)], 0.5, STD))
    near(px.to_tensor(x, fit="stretch", **imagenet), tensor([pillow(x, (224, 224))], MEAN, STD))
    same(px.to_tensor(x, dtype="uint8", out_layout="NHWC", **imagenet), [centre_crop(x, 256, 224)])


def test_a_list_holds_images_of_any_sizes(device):
    rng = np.random.default_rng(0)
    images = [noise((*rng.integers(1, 300, 2), 3), seed=seed) for seed in range(40)] + [noise((1, 1, 3))]
    given = [device.put(x) for x in images]
    same(px.to_tensor(given, SIZE, fit="letterbox"), tensor([letterbox(x, SIZE) for x in images]))
    expected = tensor([centre_crop(x, 20, 17) for x in images], MEAN, STD)
    near(px.to_tensor(given, (17, 17), fit="crop", short_side=20, mean=MEAN, std=STD), expected)


def test_a_batch_may_be_channels_first_or_grey(device):
    batch = noise((5, 40, 60, 3))
    planes = device.put(np.ascontiguousarray(batch.transpose(0, 3, 1, 2)))
    same(px.to_tensor(planes, SIZE, layout="NCHW"), tensor([pillow(x, SIZE) for x in batch]))
    same(px.to_tensor(device.put(batch[..., 0]), SIZE, layout="NHW"), tensor([pillow(x, SIZE) for x in batch[..., 0]]))


def test_alpha_is_dropped_and_the_mean_is_in_the_tensors_order(device):
    bgra = noise((40, 60, 4))
    expected = tensor([pillow(np.ascontiguousarray(bgra[..., 2::-1]), SIZE)], MEAN, STD)
    near(px.to_tensor(device.put(bgra), SIZE, swap_rb=True, mean=MEAN, std=list(STD)), expected)


@pytest.mark.parametrize(("dtype", "data_range"), [("uint16", 4095), ("float32", 1)])
def test_deeper_images_are_scaled_by_their_range(device, dtype, data_range):
    x = (photos()[0][..., 0] / 255 * data_range).astype(dtype)
    expected = tensor([pillow(x.astype("float32"), SIZE)], data_range=data_range)
    rounding = 0.501 / data_range if dtype == "uint16" else 1e-6
    close(px.to_tensor(device.put(x), SIZE, data_range=data_range), expected, rtol=0, atol=rounding)


@pytest.mark.parametrize("name", ["torch-cpu", "torch-cuda"])
def test_half_floats_are_the_rounded_floats(name):
    kind = make(name)
    x = kind.put(photos()[0])
    for dtype in (kind.module.float16, kind.module.bfloat16):
        assert px.to_tensor(x, SIZE, dtype=dtype).equal(px.to_tensor(x, SIZE).to(dtype))


@pytest.mark.parametrize("name", ["numpy", "torch-cuda"])
def test_one_frame_of_a_clip_is_filled_and_nothing_else(name):
    kind, x = make(name), photos()[0]
    expected = np.full((3, 4, *SIZE), -7, "float32")
    clip = kind.put(expected)
    px.to_tensor(kind.put(x), SIZE, out=clip[:, 1])
    px.to_tensor(kind.put(x), SIZE, out=clip[None, :, 3])
    expected[:, 1] = expected[:, 3] = tensor([pillow(x, SIZE)])[0]
    same(clip, expected)


@pytest.mark.parametrize("on_host", [True, False])
def test_boxes_are_rounded_clipped_and_taken_from_their_images(device, on_host):
    put = np.array if on_host else device.put
    cat, coffee = photos()[:2]
    images = [device.put(cat), device.put(coffee)]
    corners = np.float32([[10.4, 19.5, 110.5, 99.6], [-30, -5, 50, 60], [550, 350, 900, 900], [500, 0, 600, 50]] * 5)
    which = np.int64([0, 0, 1, 0] * 5)
    expected = [*crops(cat, [(10, 20, 100, 80), (0, 0, 50, 60)]), *crops(coffee, [(550, 350, 50, 50)])]
    expected.append(np.full((*SIZE, 3), 9))
    for count in (20, 1, 0):
        boxes = {"boxes": put(corners[:count]), "box_image": put(which[:count]), "box_format": "xyxy"}
        same(px.to_tensor(images, SIZE, pad=9, **boxes), tensor(expected * 5)[:count])


def test_a_phones_portrait_follows_the_installed_pillow(device):
    x = noise((2532, 1170, 3))
    near(px.to_tensor(device.put(x), preset="imagenet"), tensor([centre_crop(x, 256, 224)], MEAN, STD))


@pytest.mark.parametrize("image", [-1, 2])
def test_a_host_box_of_no_image_is_an_error(device, image):
    with pytest.raises(ValueError, match=rf"\[to_tensor\] box_image\[1\] is {image}"):
        px.to_tensor(device.put(noise((2, 20, 20, 3))), SIZE, boxes=[(0, 0, 4, 4)] * 2, box_image=[0, image])


def test_boxes_may_be_lists(device):
    x = photos()[0]
    same(px.to_tensor(device.put(x), SIZE, boxes=BOXES), tensor(crops(x, BOXES)))
    assert px.to_tensor(device.put(x), SIZE, boxes=[]).shape == (0, 3, *SIZE)


def test_a_fused_function_takes_new_sizes_and_boxes(device):
    @px.fuse
    def cut(x, boxes):
        return px.to_tensor(x, SIZE, boxes=boxes)

    for x, count in zip(photos()[:2], (4, 2), strict=True):
        same(cut(device.put(x), np.array(BOXES[:count])), tensor(crops(x, BOXES[:count])))


def test_a_lazy_tensor_feeds_a_statistic_in_its_own_layout():
    x = photos()[0]
    close(px.eval(px.sum(px.to_tensor(px.lazy(x), SIZE, dtype="uint8"))), [pillow(x, SIZE).sum((0, 1))])


def test_a_placement_maps_boxes_back_to_the_frame(device):
    where = px.placement((1080, 1920), (640, 640), "letterbox")
    assert where == ((1080, 1920), (360, 640), 0, 140) == px.placement((1080, 1920), preset="yolo")
    assert (where.resized.height, where.top) == (360, 140) and pickle.loads(pickle.dumps(where)) == where
    boxes = np.float32([[0, 140, 640, 500], [10, 150, 20, 170]])
    for count in (2, 1, 0):
        mapped = where.to_source(device.put(boxes[:count]), "xyxy")
        assert isinstance(mapped, device.type)
        same(mapped, np.float32([[0, 0, 1920, 1080], [30, 30, 60, 90]])[:count])
    same(where.to_source([(10, 150, 10, 20)]), [[30, 30, 30, 60]])
    with pytest.raises(ValueError, match=r"\[to_source\] box_format is required"):
        where.to_source(boxes)


def test_a_centre_crop_has_torchvisions_rounding():
    assert px.placement((375, 500), preset="imagenet")[1:] == ((256, 341), -58, -16)
    assert px.placement((343, 256), (224, 224), "crop", short_side=256).top == -60


RGB = noise((8, 8, 3))


@pytest.mark.parametrize(
    ("images", "options", "error", "message"),
    [
        (RGB, {"size": None}, ValueError, "a size or a preset"),
        (RGB, {"size": (0, 4)}, ValueError, "0 x 4"),
        (RGB, {"preset": "resnet"}, ValueError, "imagenet, clip and yolo"),
        (RGB, {"fit": "pad"}, ValueError, "fit is 'pad'"),
        (RGB, {"short_side": 9}, ValueError, "short_side"),
        (RGB, {"std": (1, 0, 1)}, ValueError, "std must be finite and not zero"),
        (RGB, {"mean": (1, 2)}, ValueError, "mean must have 1 value or one for each of the 3"),
        (RGB, {"mean": ()}, ValueError, "mean is empty"),
        (RGB, {"mean": "imagenet"}, TypeError, "mean must be a number"),
        (RGB, {"mean": 0.5, "dtype": "uint8"}, ValueError, "no mean or std"),
        (RGB, {"dtype": "int32"}, ValueError, "dtype"),
        (RGB, {"filter": "lanczos", "fit": "letterbox"}, ValueError, "opencv has no lanczos"),
        (RGB, {"out_layout": "CHW"}, ValueError, "out_layout is 'CHW'"),
        (RGB, {"out": np.empty((1, 4, 4, 3), "float32")}, ValueError, r"the result has shape \(1, 3, 4, 4\)"),
        (RGB, {"boxes": [(0.5, 0, 4, 4)]}, ValueError, "box_format"),
        (RGB, {"boxes": [(0, 0, 4)]}, ValueError, "K x 4"),
        (RGB, {"boxes": (0, 0, 4, 4)}, ValueError, "K x 4"),
        (RGB, {"boxes": [(0, 0, 4, 4), (1,)]}, ValueError, "boxes has items of different lengths"),
        (RGB, {"boxes": [(0, 0, 4, 4)], "box_image": [0, 0]}, ValueError, "box_image must be 1 integer"),
        ([RGB, RGB], {"boxes": [(0, 0, 4, 4)]}, ValueError, "box_image must say"),
        (RGB.astype("float32"), {}, ValueError, "data_range is required"),
        (RGB.astype("uint16"), {}, ValueError, "data_range is required"),
        (RGB[..., :2], {}, ValueError, "1, 3 or 4 channels"),
        (RGB.transpose(2, 0, 1), {}, ValueError, "looks channels-first"),
        (RGB[:0], {}, ValueError, "empty"),
        ([], {}, ValueError, "list of images is empty"),
        ([RGB, RGB[..., 0]], {}, ValueError, "image 1 has 1"),
        ([RGB, Image.fromarray(RGB)], {}, TypeError, r"images\[1\] must be an array"),
    ],
)
def test_a_bad_argument_is_named(images, options, error, message):
    with pytest.raises(error, match=message):
        px.to_tensor(images, **{"size": (4, 4), **options})


def test_boxes_on_a_gpu_do_not_serve_images_on_the_host(torch):
    with pytest.raises(ValueError, match="boxes must be on the CPU"):
        px.to_tensor(RGB, (4, 4), boxes=torch.zeros((1, 4), dtype=torch.int32, device="cuda"))
