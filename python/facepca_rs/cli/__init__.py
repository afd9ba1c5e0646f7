"""The ``facepca`` command: arguments, progress and exit codes."""

import os
import sys
from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand

from . import assessing, cropping, identifying, inspecting, people, sweeping, terminal


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Of an option that is given twice, Typer would keep the last value without a word."""
        given: list[Any] = self.make_parser(ctx).parse_args(list(args))[2]
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple and (option.secondary_opts or not getattr(option, "is_flag", False)):
                raise typer.BadParameter("it is given more than once", ctx, option)
        return super().parse_args(ctx, args)


app = typer.Typer(
    help="Eigenfaces, 2DPCA and face recognition for photographs, video and cropped faces.",
    add_completion=False,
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
    cropping.crop,
    inspecting.reconstruct,
    inspecting.info,
):
    app.command(cls=_Command)(command)


def main() -> None:
    """Every expected failure becomes one line on standard error."""
    # With None, Typer reads the arguments itself, and on Windows expands *.jpg and ~ as a shell would.
    arguments = {(): ["--help"], ("--version",): ["info"]}.get(tuple(sys.argv[1:]))
    try:
        status = typer.main.get_command(app).main(arguments, "facepca", standalone_mode=False)
    except typer.Abort:
        status = 130
    except typer.TyperException as error:
        terminal.note(f"error: {error.format_message()}")
        status = error.exit_code
    except BrokenPipeError:
        # The reader has gone; without this, Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    except (ValueError, TypeError, OSError, MemoryError, ModuleNotFoundError) as error:
        terminal.note(f"error: {_describe(error)}")
        status = 1
    sys.exit(status)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    message = str(error).replace("size=(height, width)", "--size HEIGHTxWIDTH").replace("find_faces=True", "--photos")
    return message.replace("person='", "--person '").replace("person=", "--person") or "not enough memory"
