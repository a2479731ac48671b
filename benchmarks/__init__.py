"""Time gnnx's kernels beside their peers: ``python -m benchmarks``. See docs/benchmarks.md."""
