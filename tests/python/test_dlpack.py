"""Both sides of DLPack, against a producer and a consumer that follow dlpack.h and the array API to the letter."""

import ctypes
import sys
import threading
from ctypes import CFUNCTYPE, POINTER, PYFUNCTYPE, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from pathlib import Path

import numpy as np
import pytest

import pixfuse as px
from kinds import need_gpu, noise, run_script, same

CPU, CUDA, CUDA_HOST, OPENCL, ROCM_HOST = 1, 2, 3, 4, 11
READ_ONLY, COPIED = 1, 2
VERSIONED, USED, EXCHANGE = b"dltensor_versioned", b"used_dltensor_versioned", b"dlpack_exchange_api"


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


Tensor = structure(
    data=c_void_p,
    device_type=c_int32,
    device_id=c_int32,
    ndim=c_int32,
    code=c_uint8,
    bits=c_uint8,
    lanes=c_uint16,
    shape=POINTER(c_int64),
    strides=POINTER(c_int64),
    byte_offset=c_uint64,
)
Deleter = CFUNCTYPE(None, c_void_p)  # ctypes calls this kind of function without the GIL.
Managed = structure(major=c_int32, minor=c_int32, context=c_void_p, deleter=Deleter, flags=c_uint64, tensor=Tensor)
TensorOf = PYFUNCTYPE(ctypes.c_int, ctypes.py_object, POINTER(Tensor))
Exchange = structure(major=c_int32, minor=c_int32, unused=c_void_p * 4, tensor_of=TensorOf, current_stream=c_void_p)

new_capsule = PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
pointer_of = PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
rename = PYFUNCTYPE(ctypes.c_int, ctypes.py_object, c_char_p)(("PyCapsule_SetName", ctypes.pythonapi))


class Producer:
    """The first six of the float32 numbers 0 to 9, as 2 x 3 with null strides, and then `changes`."""

    def __init__(self, major=1, flags=0, **changes):
        self.values = np.arange(10, dtype="float32")
        fields = {"device_type": CPU, "ndim": 2, "code": 2, "bits": 32, "lanes": 1, "shape": (c_int64 * 2)(2, 3)}
        tensor = Tensor(**{"data": self.values.ctypes.data} | fields | changes)
        self.managed = Managed(major=major, minor=99, flags=flags, tensor=tensor)

    def __dlpack_device__(self):
        return self.managed.tensor.device_type, 0

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        assert (stream, max_version[0], copy) == (None, 1, False)
        return new_capsule(ctypes.addressof(self.managed), VERSIONED, None)


@TensorOf
def tensor_of(producer, tensor):
    tensor[0] = producer.managed.tensor
    return 0


TABLE = Exchange(major=1, minor=3, tensor_of=tensor_of)


class ProducerWithTable(Producer):
    __dlpack_c_exchange_api__ = new_capsule(ctypes.addressof(TABLE), EXCHANGE, None)


def take(capsule):
    """Owns a capsule's tensor, as a consumer does."""
    managed = Managed.from_address(pointer_of(capsule, VERSIONED))
    rename(capsule, USED)
    return managed


def release(managed):
    managed.deleter(ctypes.addressof(managed))


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack_device__ = array.__dlpack_device__
        self.__dlpack__ = array.__dlpack__


class OnlyLegacyDLPack(OnlyDLPack):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream=None: array.__dlpack__(stream=stream)


@pytest.mark.parametrize("wrapper", [OnlyDLPack, OnlyLegacyDLPack])
def test_any_producer_works_and_gives_an_image(kind, wrapper):
    x = noise((6, 9))
    result = px.sqr(wrapper(kind.put(x)))
    assert isinstance(result, px.Image)
    assert result.device.startswith(kind.device)
    same(result, x.astype(int) ** 2)


@pytest.mark.parametrize("wrapper", [OnlyDLPack, OnlyLegacyDLPack])
def test_a_producers_tensor_is_released_once(wrapper):
    x = noise((6, 9))
    producer = wrapper(x)
    before = sys.getrefcount(x)
    total = px.sum(px.lazy(producer))
    assert sys.getrefcount(x) == before + 1
    px.eval(total)
    del total
    assert sys.getrefcount(x) == before


@pytest.mark.parametrize("producer", [Producer, ProducerWithTable])
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, [[0, 1, 2], [3, 4, 5]]),
        ({"byte_offset": 16}, [[4, 5, 6], [7, 8, 9]]),
        ({"byte_offset": 36, "strides": (c_int64 * 2)(-1, -3)}, [[9, 6, 3], [8, 5, 2]]),
        ({"flags": READ_ONLY, "strides": (c_int64 * 2)(0, 2)}, [[0, 2, 4], [0, 2, 4]]),
        ({"device_type": CUDA_HOST}, [[0, 1, 2], [3, 4, 5]]),
        ({"device_type": ROCM_HOST}, [[0, 1, 2], [3, 4, 5]]),
        ({"data": None, "shape": (c_int64 * 2)(0, 3)}, np.empty((0, 3))),
    ],
)
def test_each_field_of_a_tensor_is_honoured(producer, changes, expected):
    same(px.abs(producer(**changes)), expected)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"major": 2}, "no DLPack 0.x or 1.x tensor"),
        ({"device_type": OPENCL}, "device type 4"),
        ({"lanes": 4}, "dtype"),
        ({"code": 6, "bits": 1}, "dtype"),
        ({"ndim": -1}, "dimensions"),
        ({"data": None}, "null pointer"),
        ({"byte_offset": 1}, "aligned"),
    ],
)
def test_a_tensor_that_cannot_be_read_is_refused(changes, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        px.abs(Producer(**changes))


@pytest.mark.parametrize("producer", [Producer, ProducerWithTable])
@pytest.mark.parametrize("flags", [READ_ONLY, COPIED])
def test_a_read_only_or_copied_tensor_is_no_output(producer, flags):
    refused, written = producer(flags=flags), producer()
    with pytest.raises(ValueError, match="read-only"):
        px.eval(7, out=refused)
    px.eval(7, out=written)
    assert (refused.values[5], written.values[5]) == (5, 7)


def test_managed_memory_is_read_and_written_on_the_gpu(cupy):
    x = noise((6, 9))
    managed = cupy.ndarray(x.shape, x.dtype, cupy.cuda.malloc_managed(x.nbytes))
    managed.set(x)
    assert px.sum(OnlyDLPack(managed)).device == "cuda:0"
    px.flip(managed, "vertical", out=managed)
    same(managed, x[::-1])


def test_an_image_states_its_layout_and_whether_it_was_copied():
    image = px.to_device(noise((4, 5, 3), "int16"), "cpu")
    for copy in (None, False, True):
        managed = take(image.__dlpack__(max_version=(1, 3), dl_device=(CPU, 0), copy=copy))
        tensor = managed.tensor
        assert (managed.major, managed.flags) == (1, COPIED if copy else 0)
        assert (tensor.device_type, tensor.device_id, tensor.code, tensor.bits, tensor.lanes) == (CPU, 0, 0, 16, 1)
        assert (tensor.ndim, tensor.shape[:3], tensor.strides[:3]) == (3, [4, 5, 3], [15, 3, 1])
        assert ctypes.string_at(tensor.data + tensor.byte_offset, 120) == image.numpy().tobytes()
        assert (tensor.data != image.numpy().ctypes.data) == bool(copy)
        release(managed)


@pytest.mark.parametrize(("version", "name"), [(None, b"dltensor"), ((0, 8), b"dltensor"), ((2, 0), VERSIONED)])
def test_a_capsule_suits_its_consumer_and_is_released_if_nobody_takes_it(version, name):
    image = px.Image((2, 3), "uint8", "cpu")
    before = sys.getrefcount(image)
    capsule = image.__dlpack__(max_version=version)
    assert pointer_of(capsule, name)
    assert sys.getrefcount(image) == before + 1
    del capsule
    assert sys.getrefcount(image) == before


def test_an_empty_image_exports_a_null_pointer(device):
    managed = take(px.Image((0, 3), "uint8", device.device).__dlpack__(max_version=(1, 0)))
    assert managed.tensor.data is None
    release(managed)


def test_an_export_that_cannot_be_made_is_refused():
    image = px.Image((2, 3), "uint8", "cpu")
    for options in ({"dl_device": (OPENCL, 0)}, {"dl_device": (CUDA, -1)}, {"dl_device": (CUDA, 0), "copy": False}):
        with pytest.raises(BufferError):
            image.__dlpack__(**options)
    with pytest.raises(ValueError, match="names no stream on cpu"):
        image.__dlpack__(stream=1)


def test_a_gpu_image_takes_each_stream_that_the_standard_names():
    need_gpu()
    image, stream = px.Image((2, 3), "uint8"), px.Stream()
    for handle in (None, -1, 1, 2, stream.__cuda_stream__()[1]):
        managed = take(image.__dlpack__(stream=handle, max_version=(1, 0)))
        assert managed.tensor.device_type == CUDA
        release(managed)
    with pytest.raises(ValueError, match="names no stream"):
        image.__dlpack__(stream=-2)


def test_the_deleter_runs_on_any_thread_and_without_the_gil():
    image = px.Image((2, 3), "uint8", "cpu")
    before = sys.getrefcount(image)
    thread = threading.Thread(target=release, args=[take(image.__dlpack__(max_version=(1, 0)))])
    assert sys.getrefcount(image) == before + 1
    thread.start()
    thread.join()
    assert sys.getrefcount(image) == before


def test_the_deleter_runs_after_python_has_ended():
    script = f"""
        import ctypes, sys
        sys.path.append({str(Path(__file__).parent)!r})
        from test_dlpack import take

        managed = take(px.Image((2, 3), "uint8", "cpu").__dlpack__(max_version=(1, 0)))
        print(getattr(ctypes.CDLL(None), "__cxa_atexit")(managed.deleter, ctypes.byref(managed), None))
    """
    assert run_script(script) == "0"
