"""A data set and its evaluations as one self-contained HTML page."""

from .._base.extras import needs_extra

with needs_extra("plot", "a report"):
    from .overview import overview_figures
    from .page import render_report

__all__ = ["overview_figures", "render_report"]
