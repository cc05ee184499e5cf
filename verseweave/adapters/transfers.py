"""Padding batches, and copying them to a device without making the host wait for it."""

from collections.abc import Sequence

import torch
from torch import Tensor

_GPU_WIDTH_MULTIPLE = 8


def copy_to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """A plain `to`, like `torch.tensor(device=...)`, waits for all the kernels queued on a GPU."""
    if device.type == "cuda":
        tensor = tensor.pin_memory()
    # MPS has no pinned memory to keep the source alive during an asynchronous copy.
    return tensor.to(device, non_blocking=device.type != "mps")


def get_width_multiple(device: torch.device) -> int:
    """Return the multiple to pad lines to. A GPU's allocator and kernels favour few shapes."""
    return 1 if device.type == "cpu" else _GPU_WIDTH_MULTIPLE


def pad_rows(
    rows: Sequence[list[int]], padding_id: int, device: torch.device, width_multiple: int = 1
) -> Tensor:
    """Return `rows` on `device`, padded on the right to a multiple of `width_multiple`."""
    width = max(map(len, rows))
    width += -width % width_multiple
    padded_rows = [row + [padding_id] * (width - len(row)) for row in rows]
    return copy_to_device(torch.tensor(padded_rows), device)
