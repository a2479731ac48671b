"""The kernels as graph transforms, and the disk cache of their results."""
