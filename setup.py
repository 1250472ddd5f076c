"""Compile the C kernel and the Cython modules."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# No -march flag: each instruction set is enabled inside its own csrc/isa_*.c.
FLAGS = ["-std=gnu11", "-O3", "-g0", "-Wall", "-Wextra", "-ffp-contract=fast", "-fno-math-errno"]
FLAGS += ["-fno-wrapv"]  # Python's own -fwrapv slows indexing


def extension(source: Path) -> Extension:
    name = ".".join(source.with_suffix("").parts)
    core = Path("csrc").glob("*.[ch]") if name == "fastdbe.engine._kernel" else []
    files = sorted(map(str, core))
    wide = name.endswith("_avx2") and sysconfig.get_platform().endswith("x86_64")
    return Extension(
        name,
        [str(source), *(file for file in files if file.endswith(".c"))],
        depends=files or ["csrc/contexts.h"],
        include_dirs=["csrc"],
        extra_compile_args=FLAGS + ["-mavx2", "-mfma"] * wide,
    )


# FASTDBE_ONLY=kernel rebuilds just the modules with that in their name.
only = os.environ.get("FASTDBE_ONLY", "")
sources = [path for path in sorted(Path("fastdbe").rglob("*.pyx")) if only in str(path)]
setup(
    ext_modules=cythonize([extension(path) for path in sources], build_dir="build/cython"),
    options={"build_ext": {"parallel": 4}},
)
