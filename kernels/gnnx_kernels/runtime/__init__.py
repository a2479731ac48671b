"""What every kernel runs on: compilation, threads, memory and vector instructions."""

from gnnx_kernels.runtime.compiler import jit

__all__ = ["jit"]
