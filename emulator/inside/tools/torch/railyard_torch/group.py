"""A process group that gives CPU tensors to NCCL, in the calls that PyTorch's own NCCL backend makes.

A collective has ended when its method returns. Sends and receives end when they are waited for.
"""

from __future__ import annotations

import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from importlib import import_module
from typing import Any, Protocol

from . import nccl

torch: Any = import_module("torch")
ProcessGroup: Any = torch.distributed.ProcessGroup
TorchWork: Any = torch.distributed.Work


class Tensor(Protocol):
    dtype: Any
    layout: object
    is_cpu: bool
    nbytes: int
    shape: Sequence[int]

    def data_ptr(self) -> int: ...
    def numel(self) -> int: ...
    def detach(self) -> Tensor: ...
    def contiguous(self) -> Tensor: ...
    def resolve_conj(self) -> Tensor: ...
    def resolve_neg(self) -> Tensor: ...
    def copy_(self, source: Tensor) -> Tensor: ...
    def split(self, sizes: int | list[int]) -> Sequence[Tensor]: ...


class Store(Protocol):
    def set(self, key: str, value: bytes) -> None: ...
    def get(self, key: str) -> bytes: ...


class Options(Protocol):
    reduceOp: Any
    rootRank: int


def choose_device(store: Store, rank: int) -> int:
    """A CPU build has no torch.cuda.set_device(), so the ranks of a node take its GPUs in order."""
    host = socket.gethostname().encode()
    store.set(f"host/{rank}", host)
    local_rank = os.environ.get("LOCAL_RANK")
    place = int(local_rank) if local_rank else sum(store.get(f"host/{other}") == host for other in range(rank))
    return place % nccl.device_count()


def reduction_of(tensor: Tensor, options: Options) -> tuple[int, int, int]:
    """NCCL's count, type and operator."""
    operator = options.reduceOp.op.name
    kind, count = str(tensor.dtype).removeprefix("torch."), tensor.numel()
    if kind == "bool" and operator != "AVG":
        kind, operator = "uint8", "MAX" if operator == "SUM" else operator
    if tensor.dtype.is_complex and operator in ("SUM", "AVG"):
        kind, count = f"float{tensor.dtype.itemsize * 4}", 2 * count
    if kind not in nccl.TYPES or operator not in nccl.REDUCTIONS:
        raise ValueError(f"Railyard's nccl backend cannot reduce {tensor.dtype} with {operator}")
    return count, nccl.TYPES.index(kind), nccl.REDUCTIONS.index(operator)


def elements_of(tensor: Tensor) -> tuple[int, int]:
    """NCCL's count and type, for a call that only copies."""
    kind = str(tensor.dtype).removeprefix("torch.")
    return (tensor.numel(), nccl.TYPES.index(kind)) if kind in nccl.TYPES else (tensor.nbytes, nccl.BYTE)


def only(tensors: Sequence[Tensor]) -> Tensor:
    if len(tensors) != 1:
        raise ValueError(f"expected one tensor for each rank, not {len(tensors)}")
    return tensors[0]


class Work(TorchWork):  # type: ignore[misc]
    def __init__(self, outputs: Sequence[Tensor], unfinished: NcclGroup | None = None) -> None:
        super().__init__()
        self.outputs = list(outputs)
        self.unfinished = unfinished

    def wait(self, timeout: timedelta | None = None) -> bool:
        if self.unfinished is not None:
            self.unfinished.finish()
            self.unfinished = None
        return True

    def is_completed(self) -> bool:
        return (self.unfinished is None or self.unfinished.communicator.is_idle()) and self.wait()

    def result(self) -> list[Tensor]:
        self.wait()
        return self.outputs

    def get_future(self) -> object:
        future = torch.futures.Future()
        future.set_result(self.result())
        return future


class NcclGroup(ProcessGroup):  # type: ignore[misc]
    supports_coalescing = True
    supports_splitting = False

    def __init__(self, store: Store, rank: int, size: int, timeout: timedelta) -> None:
        super().__init__(rank, size)
        self.label = self.description = ""
        self.batch: ExitStack | None = None
        # What NCCL may still be reading or writing. An output is the caller's tensor, and the dense one for NCCL.
        self.inputs: list[Tensor] = []
        self.outputs: list[tuple[Tensor, Tensor]] = []
        if rank == 0:
            store.set("id", nccl.unique_id())
        with self.reporting(), nccl.wait_limit(timeout):
            device = choose_device(store, rank)
            self.communicator: nccl.Communicator = nccl.Communicator(store.get("id"), rank, size, device)

    @staticmethod
    @contextmanager
    def reporting() -> Iterator[None]:
        try:
            yield
        except nccl.NcclError as error:
            raise torch.distributed.DistBackendError(str(error)) from None

    def dense(self, tensor: Tensor) -> Tensor:
        if not tensor.is_cpu or tensor.layout != torch.strided:
            raise ValueError("Railyard's nccl backend takes only dense CPU tensors")
        self.inputs.append(tensor.detach().resolve_conj().resolve_neg().contiguous())
        return self.inputs[-1]

    def source(self, tensor: Tensor) -> int:
        return self.dense(tensor).data_ptr()

    def target(self, tensor: Tensor) -> int:
        dense = self.dense(tensor)
        if dense.data_ptr() != tensor.data_ptr():
            self.outputs.append((tensor.detach(), dense))
        return dense.data_ptr()

    def call(self, name: str, addresses: list[int], count: int, *numbers: int) -> None:
        with self.reporting():
            self.communicator.call(name, addresses, count, *numbers)

    def finish(self) -> None:
        if self.batch is not None:
            return
        with self.reporting():
            self.communicator.synchronize()
        for tensor, dense in self.outputs:
            tensor.copy_(dense)
        self.inputs.clear()
        self.outputs.clear()

    def finished(self, outputs: Sequence[Tensor]) -> Work:
        self.finish()
        return Work(outputs, None if self.batch is None else self)

    def check_blocks(self, whole: Tensor, block: Tensor) -> None:
        if whole.dtype != block.dtype or whole.numel() != self.size() * block.numel():
            raise ValueError(f"expected {self.size()} times {block.numel()} of {block.dtype}, "
                             f"not {whole.numel()} of {whole.dtype}")

    def check_list(self, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
        if len(tensors) != self.size():
            raise ValueError(f"expected a tensor for each of {self.size()} ranks, not {len(tensors)}")
        return tensors

    def exchange(self, sends: dict[int, Tensor], receives: dict[int, Tensor]) -> Work:
        """The keys are the peers."""
        calls = [("ncclSend", [self.source(part)], *elements_of(part), peer) for peer, part in sends.items()]
        calls += [("ncclRecv", [self.target(part)], *elements_of(part), peer) for peer, part in receives.items()]
        with self.reporting(), nccl.grouped():
            for call in calls:
                self.call(*call)
        return Work(list(receives.values()), self)

    def exchanged(self, sends: dict[int, Tensor], receives: dict[int, Tensor]) -> Work:
        return self.finished(self.exchange(sends, receives).outputs)

    def allreduce(self, tensors: list[Tensor], opts: Options | None = None) -> Work:
        return self.allreduce_coalesced([only(tensors)], opts)

    def allreduce_coalesced(self, tensors: list[Tensor], opts: Options | None = None) -> Work:
        for tensor in tensors:
            reduction = reduction_of(tensor, opts or torch.distributed.AllreduceOptions())
            self.call("ncclAllReduce", [self.target(tensor)] * 2, *reduction)
        return self.finished(tensors)

    def reduce(self, tensors: list[Tensor], opts: Options) -> Work:
        self.call("ncclReduce", [self.target(only(tensors))] * 2, *reduction_of(tensors[0], opts), opts.rootRank)
        return self.finished(tensors)

    def broadcast(self, tensors: list[Tensor], opts: Options) -> Work:
        self.call("ncclBroadcast", [self.target(only(tensors))] * 2, *elements_of(tensors[0]), opts.rootRank)
        return self.finished(tensors)

    def barrier(self, opts: Options | None = None) -> Work:
        return self.allreduce([torch.zeros(1)])

    def all_gather_single(self, whole: Tensor, block: Tensor, opts: Options | None = None) -> Work:
        return self.all_gather_single_coalesced([whole], [block])

    def all_gather_single_coalesced(self, wholes: list[Tensor], blocks: list[Tensor], opts: Options | None = None) -> Work:
        for whole, block in zip(wholes, blocks, strict=True):
            self.check_blocks(whole, block)
            self.call("ncclAllGather", [self.source(block), self.target(whole)], *elements_of(block))
        return self.finished(wholes)

    def allgather(self, outputs: list[list[Tensor]], inputs: list[Tensor], opts: Options | None = None) -> Work:
        parts, own = self.check_list(outputs[0]), only(inputs)
        if any(part.shape != own.shape or part.dtype != own.dtype for part in parts):
            return self.exchanged(dict.fromkeys(range(self.size()), own), dict(enumerate(parts)))
        whole = torch.empty(self.size(), *own.shape, dtype=own.dtype)
        self.outputs += [(part.detach(), block) for part, block in zip(parts, whole)]
        self.all_gather_single(whole, own)
        return self.finished(parts)

    def reduce_scatter_single(self, block: Tensor, whole: Tensor, opts: Options) -> Work:
        return self.reduce_scatter_single_coalesced([block], [whole], opts)

    def reduce_scatter_single_coalesced(self, blocks: list[Tensor], wholes: list[Tensor], opts: Options) -> Work:
        for block, whole in zip(blocks, wholes, strict=True):
            self.check_blocks(whole, block)
            self.call("ncclReduceScatter", [self.source(whole), self.target(block)], *reduction_of(block, opts))
        return self.finished(blocks)

    def reduce_scatter(self, outputs: list[Tensor], inputs: list[list[Tensor]], opts: Options) -> Work:
        return self.reduce_scatter_single(only(outputs), torch.stack(self.check_list(inputs[0])), opts)

    def alltoall(self, outputs: list[Tensor], inputs: list[Tensor], opts: Options | None = None) -> Work:
        return self.exchanged(dict(enumerate(self.check_list(inputs))), dict(enumerate(self.check_list(outputs))))

    def all_to_all_single(self, output: Tensor, given: Tensor, output_sizes: list[int], given_sizes: list[int],
                          opts: Options | None = None) -> Work:
        def parts_of(whole: Tensor, sizes: list[int]) -> list[Tensor]:
            return list(whole.detach().split(sizes or [whole.shape[0] // self.size()] * self.size()))

        self.alltoall(parts_of(output, output_sizes), parts_of(given, given_sizes))
        return self.finished([output])

    def gather(self, outputs: list[list[Tensor]], inputs: list[Tensor], opts: Options) -> Work:
        parts = self.check_list(outputs[0]) if self.rank() == opts.rootRank else []
        return self.exchanged({opts.rootRank: only(inputs)}, dict(enumerate(parts)))

    def scatter(self, outputs: list[Tensor], inputs: list[list[Tensor]], opts: Options) -> Work:
        parts = self.check_list(inputs[0]) if self.rank() == opts.rootRank else []
        return self.exchanged(dict(enumerate(parts)), {opts.rootRank: only(outputs)})

    def send(self, tensors: list[Tensor], peer: int, tag: int) -> Work:
        return self.exchange({peer: only(tensors)}, {})

    def recv(self, tensors: list[Tensor], peer: int, tag: int) -> Work:
        return self.exchange({}, {peer: only(tensors)})

    def recv_anysource(self, tensors: list[Tensor], tag: int) -> Work:
        raise ValueError("NCCL cannot receive from any source; name the sender")

    def _start_coalescing(self, device: object) -> None:
        self.batch = ExitStack()
        self.batch.enter_context(nccl.grouped())

    def _end_coalescing(self, device: object) -> Work:
        batch, self.batch = self.batch, None
        assert batch is not None
        with self.reporting():
            batch.close()
        return Work([], self)

    def _get_backend(self, device: object) -> NcclGroup:
        return self

    def shutdown(self) -> None:
        with self.reporting():
            self.communicator.close(abort=False)

    def abort(self) -> None:
        with self.reporting():
            self.communicator.close(abort=True)

    # PyTorch's C++ asks for these, which it otherwise keeps in a backend.
    def getBackendName(self) -> str:
        return "nccl"

    def getGroupName(self) -> str:
        return self.label

    def setGroupName(self, name: str) -> None:
        self.label = name

    def getGroupDesc(self) -> str:
        return self.description

    def setGroupDesc(self, description: str) -> None:
        self.description = description

    start_coalescing, end_coalescing = _start_coalescing, _end_coalescing
    # The names in earlier releases of PyTorch.
    _allgather_base, allgather_into_tensor_coalesced = all_gather_single, all_gather_single_coalesced
    _reduce_scatter_base, reduce_scatter_tensor_coalesced = reduce_scatter_single, reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single
