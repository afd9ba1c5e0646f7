"""Short tables, for a terminal or a notebook. Whatever is in a cell stays text."""

import html
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from .notes import harmless


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    #: Lines to go below it.
    notes: Sequence[str] = ()

    def text(self, width: int = 100_000) -> str:
        from rich import box, table
        from rich.console import Console
        from rich.text import Text

        drawn = table.Table(
            *(table.Column(name, overflow="fold") for name in self.columns),
            box=box.SIMPLE_HEAD,
            show_edge=False,
            pad_edge=False,
            show_header=any(self.columns),
        )
        for row in self.rows:
            drawn.add_row(*(Text(harmless(cell)) for cell in row))
        console = Console(width=width, color_system=None, force_jupyter=False)
        with console.capture() as captured:
            console.print(drawn)
        return "\n".join([*(line.rstrip() for line in captured.get().splitlines()), *map(harmless, self.notes)])

    def html(self) -> str:
        def tagged(tag: str, cells: Sequence[object]) -> str:
            # A notebook would set what stands between dollar signs as a formula.
            return "".join(f'<{tag} class="tex2jax_ignore">{html.escape(harmless(cell))}</{tag}>' for cell in cells)

        rows = "".join(f"<tr>{tagged('td', row)}</tr>" for row in self.rows)
        return f"<table><tr>{tagged('th', self.columns)}</tr>{rows}</table>{tagged('p', self.notes)}"


class ShownAsTable(ABC):
    @abstractmethod
    def _table(self) -> Table: ...

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()
