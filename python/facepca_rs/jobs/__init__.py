"""Whole jobs on files: what the commands do, for Python. Remarks go to the logger ``facepca_rs``."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = [
    "assess",
    "assess_pairs",
    "crop",
    "describe",
    "editing",
    "enroll_files",
    "group",
    "identify_files",
    "reconstruct_files",
    "sweep_data",
    "train",
    "verify_files",
    "write_demo",
    "write_report",
    "write_table",
]

if TYPE_CHECKING:
    from .assessment import assess, assess_pairs, sweep_data, write_demo, write_report
    from .cropping import crop
    from .description import describe
    from .grouping import group
    from .identification import identify_files, verify_files
    from .people import editing, enroll_files, train
    from .reconstruction import reconstruct_files
    from .tables import write_table
else:
    # Loaded on first use, so that a short command imports no more than it needs.
    _HOMES = {
        "assessment": ("assess", "assess_pairs", "sweep_data", "write_demo", "write_report"),
        "cropping": ("crop",),
        "description": ("describe",),
        "grouping": ("group",),
        "identification": ("identify_files", "verify_files"),
        "people": ("editing", "enroll_files", "train"),
        "reconstruction": ("reconstruct_files",),
        "tables": ("write_table",),
    }

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f".{home}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
