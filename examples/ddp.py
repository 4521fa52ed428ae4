# mypy: disable-error-code=import
"""Trains a small network with DistributedDataParallel, and prints a digest of its weights.

Usage: torchrun ... ddp.py [BACKEND]
Nothing in it knows of Railyard. The backend is nccl unless named.
"""

import hashlib
import sys

import torch
import torch.distributed as dist

STEPS = 10
WIDTH = 1024


def main() -> None:
    dist.init_process_group(sys.argv[1] if len(sys.argv) > 1 else "nccl")
    # Each rank has weights and data of its own, so they end alike only by communicating.
    torch.manual_seed(dist.get_rank())
    layers = torch.nn.Sequential(torch.nn.Linear(WIDTH, WIDTH), torch.nn.Tanh(), torch.nn.Linear(WIDTH, 1))
    model = torch.nn.parallel.DistributedDataParallel(layers)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(STEPS):
        inputs = torch.randn(16, WIDTH)
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(inputs), inputs.mean(dim=1, keepdim=True)).backward()
        optimizer.step()

    weights = torch.nn.utils.parameters_to_vector(model.parameters()).detach()
    digest = hashlib.sha256(str(weights.tolist()).encode()).hexdigest()[:16]
    print(f"rank {dist.get_rank()} over {dist.get_backend()}: {STEPS} steps of {weights.nbytes} bytes, weights {digest}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
