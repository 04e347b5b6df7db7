"""DistributedDataParallel over gloo, started with torchrun. This file is also each worker."""

import copy
import os
import subprocess
import sys

import torch
from torch import distributed, nn

import lazytensor.torch


def train(model, x, y):
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    for _ in range(5):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x), y).backward()
        optimizer.step()
        lazytensor.torch.sync()


def work():
    distributed.init_process_group("gloo")
    rank = distributed.get_rank()
    torch.manual_seed(0)
    alone = nn.Sequential(nn.Linear(6, 16), nn.Tanh(), nn.Linear(16, 2))
    x, y = torch.randn(8, 6), torch.randn(8, 2)
    model = copy.deepcopy(alone).to("lt")
    # The wrapper must bring the second process to the first one's weights.
    model[0].weight.data += rank
    train(nn.parallel.DistributedDataParallel(model), x[rank::2].to("lt"), y[rank::2].to("lt"))
    train(alone, x, y)
    torch.testing.assert_close(model.state_dict(), alone.state_dict(), check_device=False)
    distributed.barrier()
    distributed.destroy_process_group()
    print(f"rank {rank} agrees", flush=True)


def test_two_processes_end_with_the_weights_of_one_on_the_joined_batch():
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    on_loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(sys.path),
        "GLOO_SOCKET_IFNAME": "lo",
    }
    command = [*torchrun, *on_loopback, __file__]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("agrees") == 2


if __name__ == "__main__":
    work()
