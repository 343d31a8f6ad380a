"""PyTorch, eager and compiled."""

from typing import Any

import torch
from torch import Tensor

from harness.library import Arrays, Function, Library


def masked_norms(a: Tensor, b: Tensor, mask: Tensor) -> Any:
    difference = (torch.maximum(a, b) - torch.minimum(a, b)) * mask
    real = difference.float()
    return difference.max(), real.sum(), torch.linalg.vector_norm(real)


def fused_masked_norms(a: Tensor, b: Tensor, mask: Tensor) -> Any:
    difference = (a.float() - b.float()).abs() * mask
    return difference.amax(), difference.sum(), difference.square().sum().sqrt()


def mean_std(x: Tensor) -> Any:
    return torch.std_mean(x.float(), correction=0)[::-1]


def chain(a: Tensor, b: Tensor, out: Tensor) -> Tensor:
    return torch.sub(a, b, out=out).abs_().add_(1).log_().sqrt_()


def fused_chain(a: Tensor, b: Tensor, _: Tensor) -> Tensor:
    return ((a - b).abs() + 1).log().sqrt()


def integral(x: Tensor, out: Tensor) -> Tensor:
    out[1:, 1:] = x.cumsum(1, dtype=torch.int32).cumsum(0, dtype=torch.int32)
    return out


def normalize(x: Tensor, out: Tensor) -> Tensor:
    low, high = torch.aminmax(x)
    return torch.sub(x, low, out=out).div_(high - low)


CASES: dict[str, Function] = {
    "masked Inf, L1, L2 of a - b, u8": masked_norms,
    "masked L2 of a - b, f32": lambda a, b, mask: torch.linalg.vector_norm((a - b).mul_(mask)),
    "sum, u8": torch.sum,
    "sum, f32": torch.sum,
    "count_nonzero, u8": torch.count_nonzero,
    "mean_std, u8": mean_std,
    "mean_std, f32": mean_std,
    "min_max_loc, f32": lambda x: (x.view(-1).min(0).values, x.view(-1).max(0).values),
    "sqrt, u8": lambda x, out: out.copy_(x.sqrt().round_()),
    "exp, f32": lambda x, out: torch.exp(x, out=out),
    "sqrt(log(abs(a - b) + 1)), f32": chain,
    "reduce to a row, u8": lambda x, _: x.sum(0, dtype=torch.int32),
    "reduce to a column, u8": lambda x, _: x.sum(1, dtype=torch.int32),
    "histogram, u8": lambda x, _: torch.bincount(x.view(-1), minlength=256),
    "transpose, u8": lambda x, out: out.copy_(x.T),
    "transpose, f32": lambda x, out: out.copy_(x.T),
    "integral, u8 to s32": integral,
    "normalize min-max, f32": normalize,
}


def arrays(device: str) -> Arrays:
    return Arrays(
        upload=lambda array: torch.from_numpy(array).to(device),
        download=lambda tensor: tensor.cpu().numpy(),
        clone=torch.clone,
        wait=torch.get_device_module(device).synchronize,
    )


def eager(device: str) -> Library:
    return Library("torch", torch.__version__, arrays(device), CASES)


def compiled(device: str) -> Library:
    """Each case and size takes seconds to compile, so it runs only where fusing outweighs its cost for each call."""
    fused: dict[str, Function] = {
        "masked Inf, L1, L2 of a - b, u8": fused_masked_norms,
        "mean_std, u8": mean_std,
        "sqrt(log(abs(a - b) + 1)), f32": fused_chain,
    }
    cases = {name: torch.compile(function, dynamic=False) for name, function in fused.items()}
    return Library("torch.compile", "", arrays(device), cases, fewest_pixels=3840 * 2160)
