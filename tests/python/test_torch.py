"""PyTorch's tensors and modes that DLPack does not describe: each gives the right answer, or is refused."""

import numpy as np
import pytest

import pixfuse as px
from kinds import make, noise, same

torch = pytest.importorskip("torch")
X = noise((6, 9), "int16")
NO_MEMORY = "dense array in memory|no plain tensor"


@pytest.fixture(params=["torch-cpu", "torch-cuda"])
def x(request):
    return make(request.param).put(X)


def assert_refused_everywhere(tensor, plain, error, advice):
    """`plain` is an ordinary tensor of the same shape."""
    attempts = [
        lambda: px.sum(tensor),
        lambda: px.sum(plain, mask=tensor),
        lambda: px.abs(plain, out=tensor),
        lambda: px.fuse(px.sum)(tensor),
        lambda: px.to_device(tensor, "cpu"),
        lambda: px.Summary().add(tensor),
    ]
    for attempt in attempts:
        with pytest.raises(error, match=advice):
            attempt()


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "int32", "int64", "float16", "float32"])
def test_a_negated_view_is_refused(x, dtype):
    negated = torch._neg_view(x.to(getattr(torch, dtype)))
    assert_refused_everywhere(negated, x, ValueError, "resolve_neg")
    same(px.flip(negated.resolve_neg(), "vertical"), (-X.astype(dtype))[::-1])


def test_of_a_conjugated_view_only_the_real_part_is_read(x):
    conjugated = torch.complex(x.float(), x.float()).conj()
    assert_refused_everywhere(conjugated, x, TypeError, "complex64")
    assert_refused_everywhere(conjugated.imag, x, ValueError, "resolve_neg")
    same(px.sum(conjugated.real), X.sum())


def test_a_gradient_is_never_dropped(x):
    assert_refused_everywhere(x.float().requires_grad_(), x, ValueError, r"\.detach\(\)")
    forward = torch.autograd.forward_ad
    with forward.dual_level():
        dual = forward.make_dual(x.float(), x.float())
        assert_refused_everywhere(dual, x, ValueError, r"\.detach\(\)")
        same(px.sum(dual.detach()), X.sum())


def freed(x):
    whole = x.repeat(2, 1)
    view = whole[6:]
    whole.untyped_storage().resize_(0)
    return view


class Wrapper(torch.Tensor):
    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        raise NotImplementedError


WITHOUT_MEMORY = {
    "meta": lambda x: x.to("meta"),
    "sparse": lambda x: x.to_sparse(),
    "fake": lambda x: torch._subclasses.FakeTensorMode().from_tensor(x),
    "functional": lambda x: torch._to_functional_tensor(x),
    "functional view": lambda x: torch._to_functional_tensor(x.repeat(2, 1)[6:]),
    "zero": lambda x: torch._efficientzerotensor(x.shape, device=x.device),
    "zero view": lambda x: torch._efficientzerotensor((12, 9), device=x.device)[6:],
    "freed": freed,
    "wrapper": lambda x: torch.Tensor._make_wrapper_subclass(Wrapper, x.shape, device=x.device),
}


@pytest.mark.parametrize("name", WITHOUT_MEMORY)
def test_a_tensor_with_no_memory_is_refused(x, name):
    assert_refused_everywhere(WITHOUT_MEMORY[name](x), x, TypeError, NO_MEMORY)


def test_parameters_subclasses_and_empty_tensors_are_read(x):
    class Picture(torch.Tensor):
        pass

    for tensor in (torch.nn.Parameter(x, requires_grad=False), x.as_subclass(Picture)):
        same(px.sum(tensor), X.sum())
    same(px.sum(x[:0]), 0)
    with torch.inference_mode():
        same(px.abs(x + 0, out=x + 0), np.abs(X))


def test_an_unsigned_result_takes_a_wider_dtype_where_pytorch_lacks_its_own(x, monkeypatch):
    class Older(torch.Tensor):
        """Each class of tensor looks its dtypes up anew."""

    for name, wider in (("uint16", torch.int32), ("uint32", torch.int64)):
        monkeypatch.delattr(torch, name, raising=False)
        result = px.cast(x.as_subclass(Older), name)
        assert result.dtype == wider
        same(result, np.maximum(X, 0))


def test_a_tensor_resized_under_an_expression_is_refused(x):
    x = x.clone()
    total = px.sum(px.lazy(x))
    x.resize_((600, 900))
    with pytest.raises(ValueError, match="resized"):
        px.eval(total)


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def make_fx(function, x, **options):
    from torch.fx.experimental import proxy_tensor

    return proxy_tensor.make_fx(lambda x: function(x), **options)(x)


def jit_trace(function, x):
    if not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch has no jit.trace")
    return torch.jit.trace(Module(function), x)


def export(function, x):
    if torch.__version__ < "2.3":
        pytest.skip("this torch.export has only its strict mode, which refuses every extension")
    return torch.export.export(Module(function), (x,), strict=False).module()


TRACERS = {
    "make_fx": make_fx,
    "make_fx before dispatch": lambda function, x: make_fx(function, x, pre_dispatch=True),
    "make_fx of symbols": lambda function, x: make_fx(function, x, tracing_mode="symbolic"),
    "jit.trace": jit_trace,
    "symbolic_trace": lambda function, x: torch.fx.symbolic_trace(Module(function)),
    "export": export,
    "vmap": lambda function, x: torch.vmap(function)(x[None]),
    "functionalize": lambda function, x: torch.func.functionalize(function)(x),
}
CALLS = {
    "a function": lambda x: px.abs(x, dtype="float32"),
    "out": lambda x: px.abs(x, out=torch.empty_like(x)),
    "fuse": px.fuse(lambda x: x * 2),
    "a copy": lambda x: x + px.sum(px.to_device(x, "cpu")).item(),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("tracer", TRACERS)
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_tracer_that_would_miss_the_work_is_refused(x, tracer, call):
    with pytest.raises(TypeError, match=f"would not record|{NO_MEMORY}"):
        TRACERS[tracer](CALLS[call], x)
    same(px.sum(x), X.sum())


@pytest.mark.parametrize("tracer", ["make_fx", "make_fx of symbols", "jit.trace"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_an_earlier_expression_is_refused_under_a_tracer(x, tracer):
    total = px.sum(px.lazy(x))
    with pytest.raises(TypeError, match=f"would not record|{NO_MEMORY}"):
        TRACERS[tracer](lambda y: y + px.eval(total), x)


@pytest.mark.parametrize("tracer", ["make_fx", "make_fx before dispatch", "export"])
def test_a_custom_op_can_be_traced(x, tracer):
    if not hasattr(torch.library, "custom_op"):
        pytest.skip("this PyTorch has no custom_op")

    @torch.library.custom_op("pixfuse_tests::mirror", mutates_args=())
    def mirror(x: torch.Tensor) -> torch.Tensor:
        return px.flip(x, "vertical")

    mirror.register_fake(torch.empty_like)
    same(TRACERS[tracer](mirror, x * 0)(x), X[::-1])


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_torch_compile_runs_a_call_between_its_graphs(x, call):
    def model(x):
        return CALLS[call](x // 2) + 1

    torch.compiler.reset()
    compiled = torch.compile(model, backend="aot_eager")
    for tensor in (x, x // 3):
        assert torch.equal(compiled(tensor), model(tensor))


def test_modes_that_record_nothing_are_allowed(x):
    from torch.utils.flop_counter import FlopCounterMode

    for mode in (torch.device("meta"), FlopCounterMode(display=False)):
        with mode:
            total = px.sum(x)
        same(total, X.sum())


class OnAnotherGpu(torch.Tensor):
    """Stands for a tensor on a GPU that is not current, in a PyTorch that has no DLPack exchange table."""

    __dlpack_c_exchange_api__ = None

    def __dlpack__(self, **options):
        raise BufferError("the tensor is not on the current device")


def test_a_tensor_need_not_be_on_the_current_gpu(x):
    out = torch.zeros_like(x).as_subclass(OnAnotherGpu)
    px.flip(x.as_subclass(OnAnotherGpu), "vertical", out=out)
    same(out, X[::-1])


def test_a_producer_exports_while_its_own_gpu_is_current():
    if torch.cuda.device_count() < 2:
        pytest.skip("it needs two GPUs")

    class Producer:
        tensor = torch.from_numpy(X).to("cuda:1")
        __dlpack__, __dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__

    with torch.cuda.device(0):
        torch.ones(1, device="cuda")
        same(px.sum(Producer()), X.sum())
        assert torch.cuda.current_device() == 0
