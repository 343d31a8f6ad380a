"""Arrays going in and coming out, for every framework."""

import gc
import weakref

import numpy as np
import pytest

import pixfuse as px
from kinds import host, make, need_gpu, noise, same
from pictures import NUMBERS


def test_results_are_the_callers_kind_of_array(kind):
    x = noise((6, 9))
    a = kind.put(x)
    found = px.min_max_loc(a)
    for result in (px.sqr(a), px.sum(a), found.min, found.max_loc.x):
        assert isinstance(result, kind.type)
        assert kind.device_of(result) == kind.device
    same(px.sqr(a), x.astype(int) ** 2)
    assert float(px.sum(a)) == x.sum()
    assert int(found.max) == x.max()


@pytest.mark.parametrize("dtype", [*NUMBERS, "bool", "int64", "uint64"])
def test_every_dtype_crosses_both_ways(kind, dtype):
    if not hasattr(kind.module, dtype):
        kind.skip_if("torch", f"this PyTorch has no {dtype}")
    x = noise((6, 9), dtype)
    result = host(px.flip(kind.put(x), "vertical"))
    assert result.dtype == dtype
    same(result, x[::-1])


def test_totals_keep_all_64_bits(kind):
    x = np.ones((64, 64), "float32")
    x[0, 0] = 16777216
    same(px.sum(kind.put(x)), 16781311)


def test_bfloat16_crosses_both_ways(kind):
    if kind.name.startswith(("numpy", "cupy")):
        pytest.importorskip("ml_dtypes")
    x = np.array([[1.5, -2, 256]], "float32")
    narrow = px.cast(kind.put(x), "bfloat16")
    assert "bfloat16" in str(narrow.dtype)
    same(px.cast(narrow, "float32"), x)


def test_a_frameworks_own_dtype_objects_name_dtypes(kind):
    assert host(px.sqrt(kind.put(noise((6, 9))), dtype=kind.put(noise((1, 1))).dtype)).dtype == np.uint8
    assert px.sqrt(noise((6, 9)), dtype=np.float64).dtype == np.float64


def test_strided_views_are_read_in_place(kind):
    kind.skip_if("image", "an Image has no views")
    x = noise((20, 30, 3), "int16")
    a = kind.put(x)
    views = [np.s_[3:17, 5:22], np.s_[::2, ::3], np.s_[:, :, 1]]
    for view in views if kind.name.startswith("torch") else [*views, np.s_[::-1, ::-1]]:
        same(px.abs(a[view]), np.abs(x[view].astype(int)))
    same(px.sum(a.swapaxes(0, 1)), x.sum(axis=(0, 1)))


def test_out_is_written_and_returned(kind):
    kind.skip_if("jax", "JAX arrays are immutable")
    x = noise((6, 9))
    a, out = kind.put(x), kind.put(np.zeros((6, 9), "uint8"))
    assert px.sqrt(a, out=out) is out
    same(out, np.rint(np.sqrt(x.astype(float))))
    mean, std = (kind.put(np.zeros((), "float32")) for _ in range(2))
    assert px.mean_std(a, out=(mean, std)).std is std
    same(mean, np.float32(x.mean()))
    px.eval(7, out=out)
    same(out, np.full((6, 9), 7))


def test_out_may_overlap_an_input(kind):
    kind.skip_if("jax", "JAX arrays are immutable")
    x = noise((40, 40))
    a = kind.put(x)
    px.transpose(a, out=a)
    same(a, x.T)


@pytest.mark.parametrize("offset", [1, 16, 17])
def test_writing_a_view_leaves_its_surroundings_alone(kind, offset):
    kind.skip_if(("jax", "image"), "it has no writable views")
    expected = np.full((5, 64), 200, "uint8")
    expected[1:4, offset : offset + 32] = 2
    whole = kind.put(expected)
    view = whole[1:4, offset : offset + 32]
    same(px.sum(view), 192)
    px.sqr(view, out=view)
    same(whole, np.where(expected == 2, 4, 200))


def test_an_expression_keeps_its_arrays_alive_and_reads_them_at_eval():
    x = np.ones((6, 9), "uint8")
    total, alive = px.sum(px.lazy(x)), weakref.ref(x)
    x += 1
    del x
    assert px.eval(total) == 108
    del total
    assert alive() is None


def test_read_only_and_broadcast_arrays_are_inputs():
    same(px.sum(np.broadcast_to(np.arange(9, dtype="uint8"), (6, 9))), 216)


class OnlyCudaInterface:
    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes


@pytest.mark.parametrize("name", ["image-cuda", "torch-cuda", "cupy-cuda"])
def test_the_cuda_array_interface_is_an_input(name):
    x = noise((20, 30), "int16")
    a = make(name).put(x)
    same(px.abs(OnlyCudaInterface(a)), np.abs(x.astype(int)))
    same(px.sum(OnlyCudaInterface(a, shape=(10, 15), strides=(120, 4))), x[::2, ::2].sum())
    with pytest.raises(ValueError, match="read-only"):
        px.abs(a, out=OnlyCudaInterface(a, data=(a.__cuda_array_interface__["data"][0], True)))


def test_frameworks_read_an_image_by_dlpack(kind):
    kind.skip_if("image", "it is one already")
    x = noise((20, 30, 3), "int16")
    image = px.to_device(x, kind.device)
    shared = (kind.module.numpy if kind.name.startswith("jax") else kind.module).from_dlpack(image)
    assert kind.device_of(shared) == kind.device
    if not kind.name.startswith("jax"):
        px.eval(3, out=image)
        x = np.full_like(x, 3)
    del image
    gc.collect()
    same(shared, x)


def test_frameworks_read_an_image_by_the_cuda_array_interface(torch, cupy):
    x = noise((20, 30, 3), "int16")
    image = px.to_device(x)
    address = image.__cuda_array_interface__["data"][0]
    array, tensor = cupy.asarray(image), torch.as_tensor(OnlyCudaInterface(image), device="cuda")
    assert array.data.ptr == tensor.data_ptr() == address
    same(array, x)
    same(tensor, x)


@pytest.mark.parametrize("shape", [(), (100,), (6, 9), (3, 8, 8), (3, 20, 30), (2, 3, 20, 30), (2, 20, 30, 3), (0, 4)])
def test_to_device_copies_any_shape(device, shape):
    x = noise(shape, "float32")
    image = px.to_device(x, device.device)
    assert (image.shape, image.ndim, image.dtype) == (shape, len(shape), np.float32)
    same(image, x)
    assert px.to_device(image, device.device) is image
    if x.ndim:
        same(px.to_device(x[::-1], device.device), x[::-1])


def test_to_device_downloads_any_frameworks_array(kind):
    x = noise((6, 9))
    same(np.asarray(px.to_device(kind.put(x), "cpu")), x)


@pytest.mark.parametrize("dtype", ["bool", "float16", "int64"])
def test_numpy_shares_an_images_memory(dtype):
    image = px.to_device(np.zeros((2, 3), dtype), "cpu")
    image.numpy()[0] = 1
    np.array(image)[1] = 1
    same(px.sum(image), 3)
    array = np.asarray(image)
    del image
    gc.collect()
    assert array.dtype == dtype
    same(array, [[1, 1, 1], [0, 0, 0]])


def test_numpy_never_copies_an_image_against_its_callers_wish():
    pytest.importorskip("numpy", "2.0")
    with pytest.raises(ValueError, match="copy"):
        np.asarray(px.Image((2, 3), "uint8", "cpu"), "float32", copy=False)


def test_a_bfloat16_image_is_not_passed_to_numpy_as_raw_bytes():
    with pytest.raises(TypeError, match="float32"):
        px.Image((2, 3), "bfloat16", "cpu").numpy()


def test_a_gpu_image_is_downloaded_only_when_asked():
    need_gpu()
    x = noise((6, 9))
    with pytest.raises(TypeError, match=r"\.numpy\(\)"):
        np.asarray(px.to_device(x))
    same(np.from_dlpack(px.to_device(x), device="cpu"), x)


def test_pinned_memory_is_cpu_memory():
    need_gpu()
    pinned = px.Image((64, 64), "uint8", "cpu", pinned=True)
    pinned.numpy()[:] = 2
    assert pinned.device == "cpu"
    assert float(px.sum(pinned)) == float(px.sum(px.to_device(pinned))) == 8192


def test_frameworks_mix_on_one_gpu(torch, cupy):
    x = noise((6, 9))
    result = px.fma(px.to_device(x), cupy.array(x), torch.from_numpy(x).cuda())
    assert isinstance(result, cupy.ndarray)
    same(result, x.astype(int) * x + x)


def test_results_come_from_the_frameworks_allocator(torch, cupy):
    tensor, array = torch.ones((512, 512), device="cuda"), cupy.ones((512, 512), "float32")
    pool = cupy.get_default_memory_pool()
    gc.collect()
    before = torch.cuda.memory_allocated(), pool.used_bytes()
    results = px.sqrt(tensor), px.sqrt(array)
    assert torch.cuda.memory_allocated() - before[0] >= results[0].nbytes
    assert pool.used_bytes() - before[1] >= results[1].nbytes


def test_results_share_no_memory_with_each_other(kind):
    results = [px.sum(kind.put(np.full((6, 9), value, "uint8"))) for value in range(4)]
    assert [float(result) for result in results] == [0, 54, 108, 162]


def test_autograd_notices_a_saved_tensor_being_overwritten():
    torch = pytest.importorskip("torch")
    weight, saved = torch.ones((6, 9), requires_grad=True), torch.ones((6, 9))
    loss = (weight * saved).sum()
    px.exp(saved, out=saved)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()
