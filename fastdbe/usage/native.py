"""The compiled loops, for the instruction set that the kernel runs on."""

from typing import TYPE_CHECKING

from fastdbe.engine.isa import uses_avx

if TYPE_CHECKING or not uses_avx():
    import fastdbe.usage._loops as loops
else:
    import fastdbe.usage._loops_avx2 as loops

__all__ = ["loops"]
