"""Data parallelism with one process for each device. A single process needs no process group."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

Item = TypeVar("Item")
Result = TypeVar("Result")


def get_world_size() -> int:
    is_distributed = distributed.is_available() and distributed.is_initialized()
    return distributed.get_world_size() if is_distributed else 1


def get_rank() -> int:
    return distributed.get_rank() if get_world_size() > 1 else 0


def select_shard(items: Any) -> Any:
    """Return this process's part of a list or array, assigned round-robin."""
    return items[get_rank() :: get_world_size()]


def map_shards(
    function: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]
) -> list[Result]:
    """Apply `function` to each process's shard. Every process gets all results, in input order."""
    shards: list[Any] = [function(select_shard(items))] * (world_size := get_world_size())
    if world_size > 1:
        distributed.all_gather_object(shards, shards[0])
    return [shards[index % world_size][index // world_size] for index in range(len(items))]


class _LossModule(nn.Module):
    """Puts the whole loss inside `forward`, as `DistributedDataParallel` requires."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, compute_loss: Callable[[Any], Tensor], micro_batch: Any) -> Tensor:
        """A `micro_batch` of None has a loss of zero, and only takes part in the all-reduce."""
        if micro_batch is None:
            return 0 * torch.stack([parameter.sum() for parameter in self.parameters()]).sum()
        return compute_loss(micro_batch)


class GradientAccumulator:
    """Sums gradients over micro-batches and processes. Create it after freezing parameters."""

    def __init__(self, model: nn.Module, backward: Callable[[Tensor], None]) -> None:
        self._backward, self._world_size = backward, get_world_size()
        self._module: Any = _LossModule(model)
        if self._world_size > 1:
            # LayerDrop and some OpenNMT options leave parameters without a gradient.
            self._module = DistributedDataParallel(
                self._module, broadcast_buffers=False, find_unused_parameters=True
            )

    def accumulate_gradients(
        self,
        compute_loss: Callable[[Any], Tensor],
        micro_batches: list[Any],
        *,
        defer_sync: bool = False,
    ) -> Tensor:
        """Backpropagate this process's `micro_batches`, and return the loss of all processes.

        The all-reduce overlaps with the last backward pass. With `defer_sync` it follows that pass,
        so that one process can repeat the call after running out of memory.
        """
        if self._world_size > 1 and (defer_sync or not micro_batches):
            micro_batches = [*micro_batches, None]
        losses = []
        for number, micro_batch in enumerate(micro_batches, start=1):
            skips_sync = self._world_size > 1 and number < len(micro_batches)
            with self._module.no_sync() if skips_sync else nullcontext():
                loss = self._module(compute_loss, micro_batch)
                # DistributedDataParallel averages gradients, and the losses are terms of a sum.
                self._backward(loss * self._world_size)
            losses.append(loss.detach())
        total_loss = torch.stack(losses).sum()
        if self._world_size > 1:
            distributed.all_reduce(total_loss)
        return total_loss
