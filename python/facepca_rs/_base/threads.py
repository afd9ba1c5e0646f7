"""The thread count, also as threadpoolctl sees it."""

from pathlib import Path

import threadpoolctl

from .. import _core
from .checks import whole_number


def get_num_threads() -> int:
    """The number of threads that a call may use."""
    return _core.get_num_threads()


def set_num_threads(count: int | None) -> None:
    """Set the number of threads for this process. ``None`` restores the default."""
    _core.set_num_threads(0 if count is None else whole_number("count", count))


class _Controller(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = internal_api = "facepca_rs"
    filename_prefixes = (Path(_core.__file__).name.lower(),)
    check_symbols = ("PyInit__core",)

    def get_num_threads(self) -> int:
        return get_num_threads()

    def set_num_threads(self, num_threads: int) -> None:
        # threadpoolctl sets every library's count back when any limit ends. That must not fix our default for good.
        if num_threads != get_num_threads():
            set_num_threads(None)
        if num_threads != get_num_threads():
            set_num_threads(num_threads)

    def get_version(self) -> str:
        return _core.__version__


threadpoolctl.register(_Controller)
