"""A communicator of libnccl with a stream of its own, through ctypes. It knows nothing of PyTorch."""

from __future__ import annotations

import ctypes
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from datetime import timedelta

WAIT_LIMIT = "RAILYARD_NCCL_WAIT_LIMIT"
UNIQUE_ID_BYTES = 128
CUDA_NOT_READY = 600
# In the order of ncclDataType_t and ncclRedOp_t, by PyTorch's names.
TYPES = ("int8", "uint8", "int32", "uint32", "int64", "uint64", "float16", "float32", "float64", "bfloat16",
         "float8_e4m3fn", "float8_e5m2")
REDUCTIONS = ("SUM", "PRODUCT", "MAX", "MIN", "AVG")
BYTE = TYPES.index("uint8")

nccl = ctypes.CDLL("libnccl.so.2")
cuda = ctypes.CDLL("libcudart.so.13")
nccl.ncclGetErrorString.restype = nccl.ncclGetLastError.restype = cuda.cudaGetErrorString.restype = c_char_p


class UniqueId(ctypes.Structure):
    _fields_ = [("internal", ctypes.c_ubyte * UNIQUE_ID_BYTES)]


class NcclError(RuntimeError):
    pass


def check(result: int) -> None:
    if result:
        raise NcclError(f"NCCL error: {nccl.ncclGetErrorString(result).decode()}\n"
                        f"Last error: {nccl.ncclGetLastError(None).decode(errors='replace')}")


def check_cuda(result: int) -> None:
    if result:
        raise NcclError(f"CUDA error: {cuda.cudaGetErrorString(result).decode()}")


def version() -> tuple[int, int, int]:
    code = c_int()
    check(nccl.ncclGetVersion(byref(code)))
    return code.value // 10000, code.value // 100 % 100, code.value % 100


def unique_id() -> bytes:
    made = UniqueId()
    check(nccl.ncclGetUniqueId(byref(made)))
    return bytes(made)


def device_count() -> int:
    count = c_int()
    check_cuda(cuda.cudaGetDeviceCount(byref(count)))
    return count.value


@contextmanager
def grouped() -> Iterator[None]:
    check(nccl.ncclGroupStart())
    try:
        yield
    finally:
        check(nccl.ncclGroupEnd())


@contextmanager
def wait_limit(timeout: timedelta) -> Iterator[None]:
    """For the communicators that are made meanwhile, unless the user has set a limit."""
    if WAIT_LIMIT in os.environ:
        yield
        return
    os.environ[WAIT_LIMIT] = str(min(math.ceil(timeout.total_seconds()), 2**31 - 1))
    try:
        yield
    finally:
        del os.environ[WAIT_LIMIT]


class Communicator:
    def __init__(self, identifier: bytes, rank: int, size: int, device: int) -> None:
        self.handle = c_void_p()
        self.stream = c_void_p()
        check_cuda(cuda.cudaSetDevice(device))
        check_cuda(cuda.cudaStreamCreateWithFlags(byref(self.stream), 1))
        check(nccl.ncclCommInitRank(byref(self.handle), size, UniqueId.from_buffer_copy(identifier), rank))

    def call(self, name: str, addresses: list[int], count: int, *numbers: int) -> None:
        """Every call of NCCL takes buffers, a count, some numbers, the communicator and the stream, in that order."""
        if not self.handle:
            raise NcclError("the NCCL communicator was aborted or destroyed")
        check(nccl[name](*map(c_void_p, addresses), c_size_t(count), *numbers, self.handle, self.stream))

    def is_idle(self) -> bool:
        return bool(cuda.cudaStreamQuery(self.stream) != CUDA_NOT_READY)

    def synchronize(self) -> None:
        if not self.handle:
            raise NcclError("the NCCL communicator was aborted or destroyed")
        waited = cuda.cudaStreamSynchronize(self.stream)
        state = c_int()
        check(nccl.ncclCommGetAsyncError(self.handle, byref(state)))
        check(state.value)
        check_cuda(waited)

    def close(self, abort: bool) -> None:
        handle, self.handle = self.handle, c_void_p()
        if handle:
            check(nccl.ncclCommAbort(handle) if abort else nccl.ncclCommDestroy(handle))
            check_cuda(cuda.cudaStreamDestroy(self.stream))
