"""The compiled loops, for the instruction set that the kernel runs on."""

from typing import TYPE_CHECKING

from fastdbe import isa

if TYPE_CHECKING or not isa.active().startswith("avx"):
    import fastdbe.usage._loops as loops
else:
    import fastdbe.usage._loops_avx2 as loops

__all__ = ["loops"]
