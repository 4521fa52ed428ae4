"""Gives a CPU build of PyTorch the `nccl` backend, over the emulated GPUs of a Railyard node.

A node has this package on its PYTHONPATH, and `import torch` calls register() through the `torch.backends` entry point.
"""

from __future__ import annotations

from datetime import timedelta
from importlib import import_module
from typing import Any

NCCL_TIMEOUT = timedelta(minutes=10)  # PyTorch's default for this backend


def create_group(store: Any, rank: int, size: int, timeout: timedelta) -> object:
    from .group import NcclGroup

    return NcclGroup(store, rank, size, timeout)


def nccl_version() -> tuple[int, int, int]:
    from .nccl import version

    return version()


def register() -> None:
    distributed: Any = import_module("torch.distributed")
    if not distributed.is_available() or distributed.is_nccl_available():
        return
    distributed.Backend.register_backend("nccl", create_group, devices=["cpu"])
    distributed.distributed_c10d.default_pg_nccl_timeout = NCCL_TIMEOUT
    # PyTorch asks for the version whenever it reports an error of this backend.
    versions: Any = import_module("torch.cuda.nccl")
    versions.version = nccl_version
    # Scripts choose their backend by this. PyTorch's own copy guards its C++ class, and stays false.
    distributed.is_nccl_available = lambda: True
