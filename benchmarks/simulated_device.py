"""A simulated accelerator, which records the operations that make a CUDA host wait for its GPU.

It observes torch's operators, and so not a synchronisation inside a CUDA kernel's own host code.
"""

from contextlib import contextmanager
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

DEVICE = torch.device("meta")
# Operators whose result, or its shape, the host reads.
_READING_OPERATORS = {"_local_scalar_dense", "equal", "nonzero", "masked_select", "_unique2"}
_INDEXING_OPERATORS = {"index", "index_put", "index_put_", "_index_put_impl_"}
_PACKING_OPERATOR = "_pack_padded_sequence"


class DeviceTensor(torch.Tensor):
    """A tensor on `DEVICE`, whose values are in the CPU tensor `host_tensor`."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, host_tensor):
        tensor = torch.Tensor._make_wrapper_subclass(
            cls,
            host_tensor.shape,
            strides=host_tensor.stride(),
            storage_offset=host_tensor.storage_offset(),
            dtype=host_tensor.dtype,
            device=DEVICE,
        )
        tensor.host_tensor = host_tensor
        return tensor

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        raise RuntimeError(f"{operator} was called on a DeviceTensor outside simulate_device.")


class _OperatorMode(TorchDispatchMode):
    def __init__(self, events):
        super().__init__()
        self.events = events

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, operator.overloadpacket.__name__
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        has_device_input = any(isinstance(tensor, DeviceTensor) for tensor in tensors)
        has_host_input = any(not isinstance(item, DeviceTensor) and item.dim() for item in tensors)
        device = kwargs.get("device")
        has_device_output = device == DEVICE if device else has_device_input
        if not (has_device_input or has_device_output):
            return operator(*args, **kwargs)
        if name == "_to_copy":
            self._record_copy(has_device_input, has_device_output, kwargs.get("non_blocking"))
        elif name == "copy_":
            is_on_device = [isinstance(tensor, DeviceTensor) for tensor in tensors]
            self._record_copy(is_on_device[1], is_on_device[0], any(args[2:]))
        elif name in _INDEXING_OPERATORS:
            self._record_indexing(name, args)
        elif name in _READING_OPERATORS:
            self.events.append(name)
        elif name != _PACKING_OPERATOR and has_device_input and has_host_input:
            raise RuntimeError(f"{operator} received both host tensors and device tensors.")
        host_args, host_kwargs = tree_map_only(
            DeviceTensor, lambda tensor: tensor.host_tensor, (args, kwargs)
        )
        result = operator(*host_args, **host_kwargs | ({"device": "cpu"} if device else {}))
        if name == _PACKING_OPERATOR:
            return DeviceTensor(result[0]), result[1]
        if torch.Tag.inplace_view in operator.tags:
            return return_and_correct_aliasing(operator, args, kwargs, DeviceTensor(result))
        if name.endswith("_") and not name.startswith("__") and isinstance(result, torch.Tensor):
            return args[0]
        return tree_map_only(torch.Tensor, DeviceTensor, result) if has_device_output else result

    def _record_copy(self, is_from_device, is_to_device, is_non_blocking):
        if is_from_device and not is_to_device:
            self.events.append("copy to host")
        elif is_to_device and not is_from_device and not is_non_blocking:
            self.events.append("blocking copy to device")

    def _record_indexing(self, name, args):
        indices = [index for index in args[1] if index is not None]
        if not isinstance(args[0], DeviceTensor):
            raise RuntimeError(f"{name} received a host tensor with device indices.")
        # torch assigns a scalar through a single mask with masked_fill.
        is_fill = name != "index" and len(indices) == 1 and args[2].numel() == 1
        for index in indices:
            if not isinstance(index, DeviceTensor):
                self.events.append("blocking copy to device")
            elif index.dtype == torch.bool and not is_fill:
                self.events.append("mask indexing")


class _ConstructorMode(TorchFunctionMode):
    """Converts Python lists on the host, since torch discards their values for `meta`."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == DEVICE:
            return function(*args, **kwargs | {"device": None}).to(DEVICE)
        if args and isinstance(args[0], DeviceTensor):
            if function.__name__ == "new_tensor":
                return torch.tensor(args[1], dtype=args[0].dtype).to(DEVICE)
            if function.__name__ in ("__getitem__", "__setitem__"):
                index = tree_map(_convert_list, args[1], is_leaf=lambda item: type(item) is list)
                args = (args[0], index, *args[2:])
        return function(*args, **kwargs)


def _convert_list(index):
    return torch.tensor(index, dtype=torch.long) if isinstance(index, list) else index


@contextmanager
def simulate_device():
    """Make `DEVICE` usable, and yield a list that receives the name of each synchronisation."""
    events = []
    fused_devices = mock.patch(
        "torch.optim.optimizer._get_fused_kernels_supported_devices", return_value=[DEVICE.type]
    )
    with fused_devices, _ConstructorMode(), _OperatorMode(events):
        yield events
