"""Map both import packages into one distribution; the rest is in pyproject.toml."""

from setuptools import find_namespace_packages, find_packages, setup

setup(
    packages=find_namespace_packages(include=["gnnx", "gnnx.*"]) + find_packages("kernels"),
    package_dir={"gnnx": "gnnx", "gnnx_kernels": "kernels/gnnx_kernels"},
)
