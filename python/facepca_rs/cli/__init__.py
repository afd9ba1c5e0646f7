"""The ``facepca`` command: arguments, progress and exit codes."""

import os
import sys
from collections import Counter
from typing import Any

import typer
from typer.core import TyperArgument, TyperCommand

from .._base.errors import described
from .._base.notes import LOGGER
from . import assessing, collecting, identifying, inspecting, people, sweeping, terminal


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Of an option that is given twice, Typer would keep the last value without a word."""
        given: list[Any] = self.make_parser(ctx).parse_args(list(args))[2]
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple and (option.secondary_opts or not getattr(option, "is_flag", False)):
                raise typer.BadParameter("it is given more than once", ctx, option)
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (param for param in self.params if isinstance(param, TyperArgument))
        return ["[OPTIONS]", *(str(one.metavar) if one.required else f"[{one.metavar}]" for one in arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Typer would put each argument's Python type beside its name."""
        arguments = [(str(one.metavar), one.help or "") for one in self.params if isinstance(one, TyperArgument)]
        options = [one.get_help_record(ctx) for one in self.get_params(ctx) if not isinstance(one, TyperArgument)]
        for heading, rows in (("Arguments", arguments), ("Options", options)):
            with formatter.section(heading):
                formatter.write_dl(rows)


app = typer.Typer(
    help="Eigenfaces, 2DPCA and face recognition for photographs, video and cropped faces.",
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    assessing.demo,
    assessing.evaluate,
    sweeping.sweep,
    assessing.report,
    people.train,
    identifying.identify,
    identifying.verify,
    people.enroll,
    people.remove,
    people.rename,
    collecting.group,
    collecting.crop,
    inspecting.reconstruct,
    inspecting.info,
):
    app.command(cls=_Command, short_help=command.__doc__)(command)


def main() -> None:
    """Every expected failure becomes one line on standard error."""
    # With None, Typer reads the arguments itself, and on Windows expands *.jpg and ~ as a shell would.
    arguments = {(): ["--help"], ("--version",): ["info"]}.get(tuple(sys.argv[1:]))
    LOGGER.handlers, LOGGER.propagate = [terminal.Notes()], False
    try:
        status = typer.main.get_command(app).main(arguments, "facepca", standalone_mode=False)
    except typer.Abort:
        status = 130
    except typer.TyperException as error:
        context, message = getattr(error, "ctx", None), error.format_message()
        is_missing = message.startswith("Missing")
        terminal.note(
            f"error: {message}" + (f" {' '.join(context.get_usage().split())}" if context and is_missing else "")
        )
        status = error.exit_code
    except BrokenPipeError:
        # The reader has gone; without this, Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    except (ValueError, TypeError, OSError, MemoryError, ModuleNotFoundError) as error:
        terminal.note(f"error: {terminal.in_options(described(error)) or 'not enough memory'}")
        status = 1
    sys.exit(status)
