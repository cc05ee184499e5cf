"""Start a worker in any Python: python launcher.py LIBRARY [train|translate OPTIONS]

`LIBRARY` is the directory that contains `onmt`, or is empty if the environment has it installed.
With `train` or `translate`, this runs OpenNMT's command of that name instead of a worker.
"""

import sys
from importlib import import_module, util
from pathlib import Path
from types import ModuleType


def import_worker_module(name: str) -> ModuleType:
    # Register only this package: the libraries beside it may be built for another Python.
    package_directory = Path(__file__).resolve().parents[2]
    spec = util.spec_from_file_location("verseweave", package_directory / "__init__.py")
    assert spec
    sys.modules["verseweave"] = util.module_from_spec(spec)
    return import_module(f"verseweave.adapters.opennmt.worker.{name}")


def main() -> None:
    script_directory = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != script_directory]
    if library_directory := sys.argv.pop(1):
        sys.path.insert(0, library_directory)
    if len(sys.argv) > 1:
        import_worker_module("shims").import_opennmt()
        import_module(f"onmt.bin.{sys.argv.pop(1)}").main()
    else:
        import_worker_module("tasks").main()


if __name__ == "__main__":
    main()
elif __name__ == "__mp_main__":
    # A data loader process that OpenNMT's trainer spawned.
    import_worker_module("shims").import_opennmt()
