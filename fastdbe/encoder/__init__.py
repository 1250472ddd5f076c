"""The option `encoder`, for `change` and `sense`: vectors of uses from a pretrained model."""

from fastdbe.encoder.vectors import EncodedUsage, Encoder

__all__ = ["EncodedUsage", "Encoder"]
