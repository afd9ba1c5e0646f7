"""Starts the command line."""

import gc


def run() -> None:
    # Imports make only lasting objects. Collecting among them, now and at exit, is a fifth of a short command.
    gc.set_threshold(100_000)
    from .cli import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
