"""Which instruction set the kernel runs on."""

import os

from fastdbe.engine import _kernel
from fastdbe.support.errors import InputError


def available() -> list[str]:
    """The instruction sets that this processor can run, slowest first."""
    return _kernel.instruction_sets()


def active() -> str:
    """The fastest available instruction set, or the one that `FASTDBE_ISA` names."""
    names = available()
    name = os.environ.get("FASTDBE_ISA", "").strip().lower() or names[-1]
    if name not in names:
        raise InputError(f"FASTDBE_ISA is {name!r}, but this processor runs {', '.join(names)}")
    return name


def uses_avx() -> bool:
    """Whether the other compiled loops should be those built for AVX2."""
    return active().startswith("avx")
