"""The versions, devices and usable engines of this installation. Nothing is installed."""

import platform
from importlib import metadata

from verseweave.adapters import ENGINES, find_engine
from verseweave.adapters.devices import explain_missing_gpu, get_gpu_names
from verseweave.adapters.engine import require_modules
from verseweave.adapters.opennmt import installation
from verseweave.errors import CorpusError
from verseweave.schemas.diagnosis import Device, Diagnosis, EngineStatus
from verseweave.workers import count_available_cores

_BASE_LIBRARIES = ("verseweave", "duckdb", "pyarrow", "numpy", "numba", "sacrebleu")


def inspect_installation() -> Diagnosis:
    """Return a diagnosis that has no training checks."""
    engine_libraries = [name for engine in ENGINES for name in find_engine(engine).libraries]
    versions = {
        "python": platform.python_version(),
        "system": platform.platform(),
        **{name: _get_version(name) for name in [*_BASE_LIBRARIES, *engine_libraries]},
        "OpenNMT-py": installation.VERSION if installation.is_installed() else None,
    }
    gpus: list[Device] = []
    try:
        require_modules(["torch"])
        gpus = _list_gpus()
        gpu_note = None if gpus else explain_missing_gpu()
        engines = [_inspect_engine(name) for name in ENGINES]
    except Exception as error:  # a damaged torch raises ImportError, OSError or RuntimeError
        cause = str(error) if isinstance(error, CorpusError) else f"torch failed: {error!r}"
        gpu_note = "No GPU can be detected without a working torch."
        engines = [EngineStatus(name, can_run=False, note=cause) for name in ENGINES]
    cpu = Device("cpu", f"{platform.machine()}, {count_available_cores()} cores", note=gpu_note)
    return Diagnosis(versions=versions, devices=[cpu, *gpus], engines=engines, checks=[])


def _get_version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def _list_gpus() -> list[Device]:
    import torch

    if not torch.cuda.is_available():
        return [Device("mps", name) for name in get_gpu_names()]
    toolkit = f"CUDA {torch.version.cuda}" if torch.version.cuda else f"ROCm {torch.version.hip}"
    properties = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    return [
        Device(f"cuda:{index}", gpu.name, note=f"{gpu.total_memory / 2**30:.0f} GiB, {toolkit}")
        for index, gpu in enumerate(properties)
    ]


def _inspect_engine(name: str) -> EngineStatus:
    engine, notes = find_engine(name), []
    uses_cached_library = name == "opennmt" and not installation.get_external_python()
    try:
        if uses_cached_library:
            # `prepare_runtime` would install OpenNMT-py.
            installation.check_dependencies()
        else:
            engine.prepare_runtime(engine.presets["tiny"])
    except CorpusError as error:
        return EngineStatus(name, can_run=False, note=str(error))
    if uses_cached_library and not installation.is_installed():
        notes.append(
            f"The first use installs OpenNMT-py, which needs the network or "
            f"{installation.WHEEL_VARIABLE}."
        )
    if missing_libraries := [library for library in engine.libraries if not _get_version(library)]:
        notes.append(f"Optional libraries are missing: {', '.join(missing_libraries)}.")
    return EngineStatus(name, can_run=True, note=" ".join(notes) or None)
