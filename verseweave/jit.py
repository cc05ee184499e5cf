"""The Numba decorator that compiles every kernel."""

from numba import njit
from numba.core import event

from verseweave.progress import COMPILATION_CALLBACKS

# Without inlining, which copy of a shared kernel runs depends on whether it came from the cache,
# and the copies round differently.
kernel = njit(cache=True, nogil=True, fastmath=True, forceinline=True, error_model="numpy")


class _CompilationListener(event.Listener):
    def on_start(self, _: event.Event) -> None:
        for callback in list(COMPILATION_CALLBACKS):
            callback()

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationListener())
