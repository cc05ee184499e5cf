"""Keeps pyarrow and DuckDB from importing pandas, which no command uses.

If pandas is installed, they import it to convert any list, which doubles a short command's time.
"""

import sys
import traceback

# Compiled code has no frame, so its import appears to come from the Python code that called it.
_PACKAGES_WITHOUT_PANDAS = {"verseweave", "pyarrow", "duckdb"}


class _OptionalPandasFinder:
    def find_spec(self, fullname: str, *_: object, **__: object) -> None:
        """Raise `ModuleNotFoundError` if one of `_PACKAGES_WITHOUT_PANDAS` imports pandas."""
        if fullname != "pandas":
            return
        packages = (
            frame.f_globals.get("__name__", "").partition(".")[0]
            for frame, _ in traceback.walk_stack(sys._getframe(1))
        )
        importer = next((package for package in packages if package != "importlib"), None)
        if importer in _PACKAGES_WITHOUT_PANDAS:
            raise ModuleNotFoundError("Commands do not import pandas.", name=fullname)


def skip_optional_pandas() -> None:
    """Install the finder. Any other package, such as Dask or an engine, can still import pandas."""
    sys.meta_path.insert(0, _OptionalPandasFinder())
