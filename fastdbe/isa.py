"""The public names of the kernel's instruction sets."""

from fastdbe.engine.isa import active, available

__all__ = ["active", "available"]
