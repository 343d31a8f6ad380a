"""Summary against NumPy and Python's own exact arithmetic, and its saved form."""

import json
import pickle
import random
import re
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import pixfuse as px
from kinds import close, noise, run_script, same
from pictures import FLOATS, INTEGERS, mask_for, pictures

VERSION_1 = Path(__file__).parents[1] / "data/summary-v1.json"
VERSION_1_FLOATS = VERSION_1.with_name("summary-v1-floats.json")
VERSION_2 = VERSION_1.with_name("summary-v2.json")


def summary_of(*images, **options):
    summary = px.Summary()
    for image in images:
        summary.add(image, **options)
    return summary


def assert_figures(totals, samples, rounding=1e-9):
    """`samples` is (pixels, channels). `rounding` is the share of its value by which a sample may have moved."""
    assert totals.pixels == len(samples)
    wide = samples.astype("f8")
    close(totals.mean, wide.mean(0), atol=1e-12 * np.abs(wide).max())
    close(totals.std, wide.std(0))
    same(totals.min, wide.min(0))
    same(totals.max, wide.max(0))
    for percent in (0, 1, 37.5, 50, 100):
        near = np.abs([np.percentile(wide, percent, axis=0, method=side) for side in ("lower", "higher")]).max()
        close(totals.percentile(percent), np.percentile(wide, percent, axis=0), atol=near * rounding)
    if samples.dtype.kind != "f" and samples.itemsize <= 4 and isinstance(totals, px.Totals):
        assert totals.sum == [sum(map(int, channel)) for channel in samples.T]
        assert totals.sqr_sum == [sum(int(value) ** 2 for value in channel) for channel in samples.T]


@pytest.mark.parametrize(
    "dtype", ["bool", "uint8", "int16", "uint16", "int32", "int64", "float16", "float32", "float64"]
)
def test_images_and_masked_batches_give_numpys_figures_on_each_device(device, dtype):
    image, batch, mask = noise((37, 53, 3), dtype), noise((5, 9, 21, 3), dtype, 1), noise((9, 21), "bool", 2)
    summary = summary_of(device.put(image))
    summary.add(device.put(batch), mask=device.put(mask))
    assert summary.images == 6
    assert_figures(summary.groups[0], np.concatenate([image.reshape(-1, 3), batch[:, mask].reshape(-1, 3)]))


@pytest.mark.parametrize("dtype", ["int16", "uint16", "float32"])
def test_large_images_and_batches_of_many_give_numpys_figures_on_each_device(device, dtype):
    image, batch, masks = noise((120, 130, 2), dtype), noise((99, 9, 21, 2), dtype, 1), noise((99, 9, 21), "bool", 2)
    summary = summary_of(device.put(image))
    summary.add(device.put(batch), mask=device.put(masks))
    assert_figures(summary.groups[0], np.concatenate([image.reshape(-1, 2), batch[masks]]))


@pytest.mark.parametrize("outliers", [False, True])
@pytest.mark.parametrize(
    ("dtype", "centre", "sigma"),
    [
        ("float32", 295, 0.2),
        ("float32", 0, 1),
        ("float32", 1e-30, 1e-31),
        ("float16", 295, 2),
        ("float64", -1e12, 0.2),
        ("float64", 0, 1e100),
        ("int32", -2e9, 1e5),
        ("int32", 0, 1e6),
        ("uint32", 4e9, 3),
        ("int64", 2e15, 1e5),
    ],
)
def test_percentiles_are_within_1_percent_of_the_deviation(device, dtype, centre, sigma, outliers):
    x = np.random.default_rng(0).normal(centre, sigma, (1100, 1000)).astype(dtype)
    if outliers:
        limits = np.finfo(dtype) if x.dtype.kind == "f" else np.iinfo(dtype)
        x[0, :4] = limits.min, limits.max, 0, 1
    summary = summary_of(device.put(x))
    percents = [0.01, 1, 25, 50, 99, 99.99]
    for percent, expected in zip(percents, np.percentile(x.astype("f8"), percents), strict=True):
        [value], [error] = summary.percentile(percent), summary.percentile_error(percent)
        assert abs(value - expected) <= error + 1e-15 * abs(expected)
        assert error < 0.01 * sigma


def test_an_image_of_many_strips_is_counted_whole(device):
    x, mask = noise((2100, 2200), "uint8").astype("float64"), noise((2100, 2200), "bool", 1)
    threads = px.cpu_info().threads
    px.set_num_threads(1)
    try:
        (totals,) = summary_of(device.put(x), mask=device.put(mask)).groups
    finally:
        px.set_num_threads(threads)
    values, counts = np.unique(x[mask], return_counts=True)
    same(totals.bin_values, values)
    same(totals.histogram, [counts])


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
def test_bins_that_must_widen_are_the_same_in_any_order(device, dtype):
    rng = np.random.default_rng(0)
    sides = [300, 280, 100, *[8] * 300, *[60] * 30]
    images = [(rng.normal(i % 3, 1, (side, side)) * 1e7).astype(dtype) for i, side in enumerate(sides)]
    whole = summary_of(*map(device.put, images))
    random.Random(0).shuffle(images)
    parts = [pickle.loads(pickle.dumps(summary_of(*map(device.put, images[i::3])))) for i in range(3)]
    assert parts[2].merge(parts[0].merge(parts[1])).to_json() == whole.to_json()
    assert 2**15 < len(whole.groups[0].bin_values) <= 2**16
    one_row = summary_of(np.concatenate([image.ravel() for image in images])[None])
    same(one_row.groups[0].histogram, whole.groups[0].histogram)


def test_infinities_and_zeros_keep_their_values_when_bins_widen():
    x = np.random.default_rng(0).normal(0, 1, (1000, 400))
    x[:100], x[100:200], x[200:300], x[300:400] = -np.inf, np.inf, 0.0, -0.0
    summary = px.Summary.from_json(summary_of(x).to_json())
    same([summary.percentile(percent) for percent in (5, 50, 95)], [[-np.inf], [0], [np.inf]])


def test_each_kind_of_array_can_be_added(kind):
    planes = noise((3, 40, 50))
    assert_figures(summary_of(kind.put(planes), layout="CHW"), planes.reshape(3, -1).T)


@given(pictures(dtypes=[*INTEGERS, *FLOATS, "int64"]))
def test_any_dtype_strides_and_mask_give_numpys_figures(x):
    layout = {2: "HW", 3: "HWC", 4: "NHWC"}[x.ndim]
    channels = x.shape[-1] if x.ndim > 2 else 1
    mask, everywhere = mask_for(x)
    assert_figures(summary_of(x, layout=layout).groups[0], x.reshape(-1, channels))
    assert_figures(summary_of(x, mask=mask, layout=layout).groups[0], x[everywhere].reshape(-1, channels))


@pytest.mark.parametrize("side", [6, 40])
def test_each_image_of_a_batch_may_have_its_own_mask(side):
    for dtype in ("uint8", "uint32", "float32"):
        batch, masks = noise((4, side, side, 2), dtype), noise((4, side, side), "bool", 1)
        masks[2] = False
        assert_figures(summary_of(batch, mask=masks).groups[0], batch[masks])


def test_an_expression_is_measured_without_being_stored():
    x = noise((20, 30, 3))
    grey = px.gray(x)
    assert_figures(summary_of(px.gray(px.lazy(x)), mask=px.lazy(grey) > 99), grey[grey > 99][:, None])


def test_the_deviation_is_that_of_all_pixels_and_not_a_mean_of_deviations():
    summary = summary_of(np.zeros((1, 3), "uint8"), np.full((1, 1), 200, "uint8"))
    close(summary.mean, [50])
    close(summary.std, [7500**0.5])


def test_the_deviation_of_floats_does_not_cancel():
    close(summary_of(*(np.full((2, 2), 1e9 + i) for i in range(3))).std, [0.816496580927726])
    same(summary_of(*[np.full((3, 3), 0.7)] * 7).std, [0])


def test_float_totals_add_without_rounding():
    values = [1e300**0.4, 1.0, 2.0**-53, 2.0**-200, -(1e300**0.4), *np.random.default_rng(0).normal(0, 1e-30, 20)]
    assert summary_of(*(np.full((1, 1), value) for value in values)).groups[0].sum == [
        float(sum(map(Fraction, values)))
    ]


def test_any_order_grouping_or_thread_count_gives_the_same_text():
    dtypes = ["uint8", "uint16", "int32", "float32", "float64"]
    images = [noise((9 + i, 11, 1 + i % 3), dtypes[i % 5], i) for i in range(45)]
    expected = summary_of(*images).to_json()
    random.Random(0).shuffle(images)
    parts = [pickle.loads(pickle.dumps(summary_of(*images[i::4]))) for i in range(4)]
    assert parts[3].merge(parts[1]).merge(parts[0].merge(parts[2])).to_json() == expected
    shared = px.Summary()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(shared.add, images))
    assert shared.to_json() == expected


@pytest.mark.parametrize(
    ("dtype", "values"), [("uint16", [65535, 65534, 65534]), ("uint32", [2**32 - 1, 2**32 - 2, 7])]
)
def test_totals_stay_exact_past_64_bits(dtype, values):
    summary = summary_of(np.array([values], dtype))
    for _ in range(60):
        summary.merge(px.Summary.from_json(summary.to_json()))
    (totals,) = summary.groups
    assert (totals.pixels, totals.sum) == (3 << 60, [sum(values) << 60])
    assert totals.sqr_sum == [sum(value**2 for value in values) << 60]
    close(totals.std, [np.std(values)], rtol=1e-14)
    with pytest.raises(ValueError, match=r"fewer than 2\^62"):
        summary.merge(px.Summary.from_json(summary.to_json()))


def test_the_histogram_counts_each_value():
    x = noise((50, 60, 2), "int8")
    (totals,) = summary_of(x).groups
    same(totals.bin_values, np.arange(-128, 128))
    same(totals.histogram, [np.bincount(x[..., c].ravel().astype(int) + 128, minlength=256) for c in range(2)])


def test_many_small_deep_images_need_no_histogram_each():
    source = """
        import resource
        summary = px.Summary()
        summary.add(np.ones((4000, 8, 8, 3), "uint16"))
        print(summary.pixels, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 3 << 20)
    """
    assert run_script(source) == "256000 True"


def test_nan_propagates_unless_it_is_masked():
    x = np.float32([[3, np.nan, 4, np.inf]])
    spoiled = px.Summary.from_json(summary_of(x, np.float32([[1]])).to_json())
    same([spoiled.mean, spoiled.std, spoiled.min, spoiled.max, spoiled.percentile(50)], np.full((5, 1), np.nan))
    assert_figures(summary_of(x, mask=px.isfinite(px.lazy(x))), np.float32([[3], [4]]))
    endless = px.Summary.from_json(summary_of(x[:, 2:]).to_json())
    same([endless.mean, endless.min, endless.max], [[np.inf], [4], [np.inf]])


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float32"])
def test_nothing_selected_gives_nan_and_spoils_nothing(dtype):
    summary = summary_of(np.ones((4, 4), dtype), mask=np.zeros((4, 4), bool))
    summary.add(np.ones((0, 4), dtype))
    summary = px.Summary.from_json(summary.to_json())
    assert (summary.images, summary.pixels) == (2, 0)
    same([summary.mean, summary.min, summary.percentile(50), *summary.unit()], np.full((5, 1), np.nan))
    summary.add(np.array([[5, 7]], dtype))
    assert_figures(summary, np.array([[5], [7]], dtype))
    assert px.Summary().mean.shape == (0,)


def test_grey_counts_as_rgb_and_alpha_is_left_out_only_where_channels_differ():
    grey, shaded, rgb, rgba = (noise((9, 10 + c, c), seed=c) for c in (1, 2, 3, 4))
    flat = lambda x, picks: x[..., picks].reshape(-1, len(picks))  # noqa: E731
    assert_figures(summary_of(rgba), flat(rgba, [0, 1, 2, 3]))
    assert_figures(summary_of(grey, shaded), np.concatenate([flat(grey, [0]), flat(shaded, [0])]))
    summary = summary_of(rgba, grey, rgb, shaded)
    assert [group.channels for group in summary.groups] == [1, 2, 3, 4]
    parts = [flat(grey, [0, 0, 0]), flat(shaded, [0, 0, 0]), flat(rgb, [0, 1, 2]), flat(rgba, [0, 1, 2])]
    assert_figures(summary, np.concatenate(parts))


@pytest.mark.parametrize(("data_range", "scale"), [(None, 65535), (4095, 4095)])
def test_several_depths_pool_only_on_the_unit_scale(data_range, scale):
    rgb, deep = noise((9, 10, 3)), noise((20, 7), "uint16") >> 4
    summary = summary_of(rgb, deep)
    with pytest.raises(ValueError, match=r"uint8 x 3, uint16 x 1.*`depths`.*`unit`"):
        _ = summary.mean
    assert_figures(summary.depths[1], deep.reshape(-1, 1))
    samples = np.concatenate([rgb.reshape(-1, 3) / 255, deep.reshape(-1, 1).repeat(3, 1) / scale])
    close(summary.unit(data_range).mean, samples.mean(0))
    close(summary.unit(data_range).std, samples.std(0))


def test_bands_that_are_not_colours_pool_with_no_others():
    summary = summary_of(noise((9, 10, 3)), noise((9, 20, 6)), noise((9, 10)))
    assert [(depth.channels, depth.images) for depth in summary.depths] == [(3, 2), (6, 1)]
    with pytest.raises(ValueError, match="no channels in common"):
        summary.unit()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda s: s.add([[1]]), TypeError, r"\[Summary.add\] x"),
        (lambda s: s.add(3), ValueError, "no height and width"),
        (lambda s: s.add(noise((3, 8, 8))), ValueError, "layout"),
        (lambda s: s.add(noise((8, 8)), mask=noise((8, 9))), ValueError, r"\[Summary.add\].*mask"),
        (lambda s: s.add(noise((8, 8, 1)), mask=noise((2, 8, 8, 1))), ValueError, "batch of 2"),
        (lambda s: s.add(np.ones((8, 8), "uint64")), ValueError, "uint64"),
        (lambda s: s.merge(s), ValueError, "overlap"),
        (lambda s: s.percentile(101), ValueError, "from 0 to 100"),
        (lambda s: s.unit(0), ValueError, "data_range"),
        (lambda s: s.save("/"), OSError, "'/' cannot be written"),
        (lambda s: s.load("absent.json"), FileNotFoundError, "absent.json"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, error, words):
    summary = summary_of(noise((8, 8)))
    before = summary.to_json()
    with pytest.raises(error, match=words):
        call(summary)
    assert summary.to_json() == before


def test_a_summary_of_version_1_still_opens():
    """The file was written once, and must never be written again: users have its like."""
    summary = px.Summary.load(VERSION_1)
    grey, rgb, signed, deep, wide, real = summary.groups
    assert (summary.images, summary.pixels) == (6, 17)
    assert_figures(grey, np.uint8([[0], [10], [10], [255]]))
    assert_figures(rgb, np.uint8([[1, 2, 3], [200, 100, 50]]))
    assert_figures(signed, np.int8([[-128], [5]]))
    assert_figures(deep, np.uint16([[0], [257], [65535]]))
    assert_figures(wide, np.uint32([[4294967295], [4294967294], [70000]]), rounding=14e-4)
    assert_figures(real, np.float32([[-1.5], [0.1], [1e6]]), rounding=14e-4)
    files = json.loads(summary.to_json())["files"]
    assert files == json.loads(VERSION_1.read_text())["files"] | {"listing": "", "whole_listings": []}
    with pytest.raises(ValueError, match="overlap: both counted 6"):
        summary.merge(px.Summary.load(VERSION_1))


def fixture_images():
    """What the fixtures of floats counted."""
    steps = (np.arange(1200) * 37 % 1200).reshape(30, 40)
    return np.int32((steps // 60 - 5) * 100003), np.float32(293 + steps / 300), (steps - 400) // 100 * 1.5


def test_floats_of_version_1_keep_their_figures_and_merge_with_later_ones():
    old = px.Summary.load(VERSION_1_FLOATS)
    medians_of_0_1_0 = [449637.4487531143, 294.70444286796356, 2.2515211044396386]
    close([group.percentile(50)[0] for group in old.groups], medians_of_0_1_0, rtol=1e-14)
    new = summary_of(*(image + 1 for image in fixture_images()))
    text = px.Summary.load(VERSION_1_FLOATS).merge(new).to_json()
    assert new.merge(px.Summary.from_json(old.to_json())).to_json() == text
    for group, image in zip(px.Summary.from_json(text).groups, fixture_images(), strict=True):
        both = np.stack([image, image + 1]).reshape(-1, 1)
        assert_figures(group, both, rounding=14e-4)
        assert abs(group.percentile(30) - np.percentile(both, 30)) <= group.percentile_error(30)


def test_a_summary_of_version_2_still_opens():
    """This file, too, must never be written again."""
    summary = px.Summary.load(VERSION_2)
    grey, bands, *wide = summary.groups
    assert_figures(grey, np.uint8([[0], [10], [100]]))
    assert_figures(bands, np.int16([[-5, 7], [300, 7]]))
    for group, image in zip(wide, fixture_images(), strict=True):
        assert_figures(group, image[:1].reshape(-1, 1))
    assert summary.to_json() == VERSION_2.read_text()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"shift": 0', '"shift": 1', "out of range"),
        ('"first_bin": "0"', '"first_bin": "-1"', "a bin is out of range"),
        ("[0,10,90]", "[0,10,246]", "a bin is out of range"),
        ("[0,10,90]", "[0,10,-5]", "a bin is out of range"),
        ("[0,10,90]", f"[0,10,{2**64 - 1}]", "a bin is out of range"),
        ('"data_range": "100"', '"data_range": "0"', "a data range is out of range"),
    ],
)
def test_bins_and_ranges_that_make_no_sense_are_refused(old, new, words):
    with pytest.raises(ValueError, match=words):
        px.Summary.from_json(VERSION_2.read_text().replace(old, new, 1).replace("checksum", "note"))


def test_saving_and_loading_keep_everything(tmp_path):
    summary = summary_of(*(noise((9, 9), dtype) for dtype in ["bool", "int64", *INTEGERS, *FLOATS]))
    summary.save(tmp_path / "a.json")
    assert px.Summary.load(str(tmp_path / "a.json")).to_json() == summary.to_json()
    assert [path.name for path in tmp_path.iterdir()] == ["a.json"]
    indented = json.dumps(json.loads(summary.to_json()), indent=1).replace("\n", "\r\n")
    assert px.Summary.from_json(indented).to_json() == summary.to_json()


@pytest.mark.parametrize("fixture", [VERSION_1, VERSION_2], ids=lambda path: path.stem)
def test_every_cut_and_changed_digit_is_refused(fixture):
    text = fixture.read_text().rstrip()
    digits = [found.start() for found in re.finditer(r"\d", text)]
    damaged = [text[:end] for end in range(0, len(text), 7)]
    damaged += [text[:at] + str((int(text[at]) + 1) % 10) + text[at + 1 :] for at in digits]
    for each in damaged:
        with pytest.raises(ValueError, match=r"damaged|newer"):
            px.Summary.from_json(each)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version": 1', '"version": 3', "version 3.*newer"),
        ("pixfuse-summary", "other", "not a pixfuse summary"),
        ('"pixels": 4', '"pixels": 5', "does not add up"),
        ('"pixels": 4', '"pixels": -4', "out of range"),
        ('"sum": "275"', '"sum": "276"', "not those of its histogram"),
        ('"sum": "275"', f'"sum": "{10**400}"', "out of range"),
        ("[0,10,255]", "[0,10,256]", "out of range"),
        ("[0,10,255]", "[0,10]", "differ in number"),
        ('"u16"', '"u24"', "dtype is unknown"),
        ('"counted"', '"other"', "'counted' not found"),
    ],
    ids=lambda text: text[:20],
)
def test_a_summary_that_makes_no_sense_is_refused_by_name(tmp_path, old, new, words):
    (tmp_path / "odd.json").write_text(VERSION_1.read_text().replace(old, new, 1).replace("checksum", "note"))
    with pytest.raises(ValueError, match=f"odd.json' is .*{words}"):
        px.Summary.load(tmp_path / "odd.json")


def test_the_manuals_examples_run(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/guides/datasets.md").read_text()
    blocks = [
        block for block in re.findall(r"^```python\n(.*?)^```", manual, re.M | re.S) if "pixfuse.ray" not in block
    ]
    assert run_script(
        f"import os; os.chdir({str(tmp_path)!r})\nfor b in {blocks!r}: exec(b, {{}}); print('ran')"
    ).endswith("ran")
