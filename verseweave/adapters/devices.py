"""Device selection and mixed precision. torch is imported lazily, to keep start-up fast."""

import os
import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from verseweave.adapters.runtime import Runtime

if TYPE_CHECKING:
    import torch

DTYPE_NAMES = {"bf16": "bfloat16", "fp16": "float16", "fp32": "float32"}
"""The torch dtype for each value of the setting `precision`, other than `auto`."""
VISIBLE_DEVICES_VARIABLE, NO_DEVICES = "CUDA_VISIBLE_DEVICES", "-1"


def _is_mps_visible() -> bool:
    """torch has no variable that hides Apple's GPU, so CUDA_VISIBLE_DEVICES=-1 hides it too."""
    import torch

    is_hidden = os.environ.get(VISIBLE_DEVICES_VARIABLE) == NO_DEVICES
    return not is_hidden and torch.backends.mps.is_available()


def get_gpu_names() -> list[str]:
    """Return the names of the accelerators that torch can use."""
    import torch

    if _is_mps_visible():
        return ["Apple GPU"]
    return [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]


def select_device(rank: int = 0, *, allow_mps: bool = True) -> "torch.device":
    """Return the CUDA device of process `rank`, or else Apple's GPU (MPS), or else the CPU."""
    import torch

    if not torch.cuda.is_available():
        return torch.device("mps" if allow_mps and _is_mps_visible() else "cpu")
    torch.cuda.set_device(rank)
    if hasattr(torch.backends.cuda, "enable_cudnn_sdp"):
        # cuDNN attention builds a plan for each input shape, and most batches have a new shape.
        torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device("cuda", rank)


def explain_missing_gpu() -> str:
    """Return a sentence that states why `select_device` returned the CPU."""
    import torch

    if _is_mps_visible():
        return "This engine or decoder does not support Apple's GPU."
    if (visible_devices := os.environ.get(VISIBLE_DEVICES_VARIABLE)) in ("", NO_DEVICES):
        return f"{VISIBLE_DEVICES_VARIABLE}={visible_devices} hides every GPU."
    has_driver = shutil.which("nvidia-smi") is not None
    if not (torch.version.cuda or torch.version.hip):
        remedy = " An NVIDIA driver is installed: install a CUDA build of torch." * has_driver
        return f"torch {torch.__version__} is built without CUDA.{remedy}"
    remedy = f" Check that the NVIDIA driver supports CUDA {torch.version.cuda}." * has_driver
    return f"torch {torch.__version__} detects no GPU.{remedy}"


def describe_runtime(
    device: "torch.device",
    precision: "torch.dtype | str",
    *,
    decoder: str | None = None,
    device_count: int = 1,
    fallback_reasons: Sequence[str] = (),
) -> Runtime:
    """Describe work on the first `device_count` devices of the type of `device`."""
    is_cpu = device.type == "cpu"
    return Runtime(
        device=device.type,
        gpus=[] if is_cpu else get_gpu_names()[:device_count],
        precision=str(precision).removeprefix("torch."),
        decoder=decoder,
        fallback_reasons=[*([explain_missing_gpu()] if is_cpu else []), *fallback_reasons],
    )


def enable_autocast(device: "torch.device", dtype: "torch.dtype") -> AbstractContextManager[Any]:
    """Return a context for mixed precision in `dtype`. It does nothing for float32."""
    import torch

    return nullcontext() if dtype == torch.float32 else torch.autocast(device.type, dtype)
