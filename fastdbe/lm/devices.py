"""Where a language model runs, on how many threads and in what precision."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch

from fastdbe.support.errors import InputError
from fastdbe.support.resources import resolve_threads


def resolve_device(device: str | torch.device | None) -> torch.device:
    """Check the `device` option. None means a CUDA GPU if there is one, and else the CPU."""
    if device is None:
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        found = torch.zeros(1, device=device).device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"cannot use device={device!r}; try 'cpu' ({reason})") from error
    if found.type not in ("cpu", "cuda"):
        raise InputError(f"device must be 'cpu', 'cuda' or such as 'cuda:1', not {device!r}")
    return found


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 trains faster: a GPU waits for Python anyway, and emulation is slow."""
    if device.type == "cuda":
        return False
    capabilities: dict = getattr(torch.cpu, "get_capabilities", dict)()  # older releases lack it
    return bool(capabilities.get("avx512_bf16")) and torch.backends.mkldnn.is_available()


def in_float32(device: torch.device) -> AbstractContextManager[Any]:
    """Meanwhile cuDNN does not round an LSTM's operands to TF32, so a GPU scores as a CPU does."""
    if device.type != "cuda":
        return nullcontext()
    return torch.backends.cudnn.flags(enabled=torch.backends.cudnn.enabled, allow_tf32=False)


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Run a block on `threads` cores, then put PyTorch's own setting back.

    None keeps that setting, within the cores that the process may use.
    """
    before = torch.get_num_threads()
    wanted = resolve_threads(threads)
    torch.set_num_threads(min(before, wanted) if threads is None else wanted)
    try:
        yield
    finally:
        torch.set_num_threads(before)
