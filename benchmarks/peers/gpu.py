"""gnnx on a GPU, run as a peer is: in a process of its own, and held to the CPU's result."""

from typing import TYPE_CHECKING, Any

import numpy as np

from benchmarks.peers.base import Call, Comparisons, Peer

if TYPE_CHECKING:
    from benchmarks.jobs import Job

GPU_KERNELS = (
    "anchor_distances",
    "closed_walks",
    "return_probabilities",
    "overlap_counts",
    "structural_coefficients",
)


def arrays_of(result: Any) -> list[np.ndarray]:
    """The arrays that make up any kernel's result."""
    return list(result) if isinstance(result, tuple) else [result]


def on_gpu(job: "Job") -> type[Peer]:
    """The job's kernel with ``device="cuda"``. Its time includes both transfers."""

    class OnGpu(Peer):
        name = "gnnx on the GPU, with transfers"
        rtol = 1e-10  # floats may be summed in another order

        def prepare(self) -> None:
            self.bind(np.zeros(1, int))()  # starts CUDA and compiles, which no figure includes

        def bind(self, sample: np.ndarray) -> Call:
            return job.bind(self.matrix, self.arguments, device="cuda")

        def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
            for mine, other in zip(arrays_of(ours), arrays_of(theirs), strict=True):
                yield "values", mine, other

    return OnGpu
