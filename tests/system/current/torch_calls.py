# mypy: disable-error-code=import
"""The calls of torch.distributed on the nccl backend, against results worked out from the ranks' numbers."""

import sys
from collections.abc import Callable
from datetime import timedelta

import torch
import torch.distributed as dist

assert dist.is_nccl_available()
dist.init_process_group("nccl")
rank, size = dist.get_rank(), dist.get_world_size()
ranks = range(size)
total = size * (size + 1) // 2


def expect(tensor: torch.Tensor, values: object) -> None:
    assert tensor.tolist() == values, f"rank {rank}: {tensor.tolist()} is not {values}"


def expect_refusal(words: str, call: Callable[[], object]) -> None:
    try:
        call()
    except (ValueError, dist.DistBackendError) as error:
        assert words in str(error), error
    else:
        sys.exit(f"no refusal with {words}")


def reductions() -> None:
    for dtype in torch.uint8, torch.int32, torch.int64, torch.half, torch.bfloat16, torch.double, torch.cfloat:
        tensor = torch.full((3,), rank + 1, dtype=dtype)
        dist.all_reduce(tensor)
        expect(tensor, [total] * 3)
    for operator, value in ("MAX", size), ("MIN", 1), ("AVG", total / size), ("PRODUCT", 24):
        tensor = torch.tensor(rank + 1.0)
        dist.all_reduce(tensor, getattr(dist.ReduceOp, operator), async_op=True).wait()
        expect(tensor, value)
    matrix = torch.full((2, 2), rank + 1.0)
    dist.all_reduce(matrix[:, 0])
    expect(matrix, [[total, rank + 1]] * 2)
    flags = torch.tensor([rank == 1, False, True])
    dist.all_reduce(flags)
    expect(flags.view(torch.uint8), [1, 0, 1])
    tensor = torch.tensor(rank + 1)
    dist.reduce(tensor, 2)
    expect(tensor, total if rank == 2 else rank + 1)
    block = torch.zeros(1)
    dist.reduce_scatter_tensor(block, torch.arange(size) * (rank + 1.0))
    expect(block, [rank * total])
    dist.reduce_scatter(block, [torch.tensor([peer + 1.0]) for peer in ranks])
    expect(block, [(rank + 1) * size])
    expect_refusal("BXOR", lambda: dist.all_reduce(tensor, dist.ReduceOp.BXOR))


def copies() -> None:
    tensor = torch.tensor([rank], dtype=torch.int16)
    dist.broadcast(tensor, 3)
    expect(tensor, [3])
    own, whole = torch.tensor([rank * 10.0]), torch.zeros(size)
    dist.all_gather_into_tensor(whole, own)
    expect(whole, [peer * 10 for peer in ranks])
    dist.all_gather(list(whole.split(1)), -own)
    expect(whole, [peer * -10 for peer in ranks])
    dist.all_to_all_single(whole, own + torch.arange(size))
    expect(whole, [peer * 10 + rank for peer in ranks])
    uneven = torch.zeros(total)
    dist.all_to_all_single(uneven, own.repeat(size * (rank + 1)), [peer + 1 for peer in ranks], [rank + 1] * size)
    expect(uneven, [peer * 10 for peer in ranks for _ in range(peer + 1)])
    dist.gather(own + 1, list(whole.split(1)) if rank == 1 else None, 1)
    dist.scatter(own, list(whole.split(1)) if rank == 1 else None, 1)
    expect(own, [rank * 10 + 1])
    names = [None] * size
    dist.all_gather_object(names, "x" * rank)
    assert [len(str(name)) for name in names] == list(ranks)
    expect_refusal("expected 4 times 1", lambda: dist.all_gather_into_tensor(torch.zeros(1), own))


def sends() -> None:
    own, got = torch.tensor([rank]), torch.tensor([-1])
    ring = [dist.P2POp(dist.isend, own, (rank + 1) % size), dist.P2POp(dist.irecv, got, (rank - 1) % size)]
    for work in dist.batch_isend_irecv(ring):
        work.wait()
    expect(got, [(rank - 1) % size])
    if rank == 0:
        dist.send(torch.tensor([7]), 3)
    if rank == 3:
        dist.recv(got, 0)
        expect(got, [7])


def groups() -> None:
    own = [dist.new_group([0, 2]), dist.new_group([1, 3])][rank % 2]
    tensor = torch.tensor(rank)
    dist.all_reduce(tensor, group=own)
    expect(tensor, 4 if rank % 2 else 2)
    dist.barrier()
    expect_refusal("rank", lambda: dist.all_reduce(torch.zeros(1 + rank), group=own))
    impatient = dist.new_group(timeout=timedelta(seconds=5))
    if rank != 3:
        expect_refusal("rank 3", lambda: dist.barrier(impatient))
    dist.barrier()


assert size == 4
for part in reductions, copies, sends, groups:
    part()
dist.destroy_process_group()
sys.stdout.write(f"rank {rank} is right\n")
