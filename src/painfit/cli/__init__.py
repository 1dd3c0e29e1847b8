"""The `painfit` command. Its modules import numerical libraries only once a command runs."""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from painfit import __version__
from painfit.errors import InputError, NotSaved

app = typer.Typer(
    help="Fit, compare and report models of pain perception and learning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


INTERRUPTED = 130
COMMANDS = {
    "Analyse": ("demo", "check", "fit", "reliability", "models"),
    "Assess new people": ("score", "norms", "subgroups"),
    "Plan and run a study": ("design", "simulate", "recover", "power", "run"),
}
for _panel, _names in COMMANDS.items():
    for _name in _names:
        app.command(_name, rich_help_panel=_panel)(import_module(f"painfit.cli.{_name}").command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"painfit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _save_by_hand(results: Any) -> None:
    """They are still in memory, so the fits need not be run again."""
    with suppress(EOFError, KeyboardInterrupt):
        while folder := input("Free some space, then name a folder for them (or none, to give up): ").strip():
            try:
                results.save(Path(folder).expanduser())
            except InputError as error:
                print(f"Error: {error}", file=sys.stderr)
            else:
                print(f"The results are in {folder}")
                return


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the chains need the cores
    gc.set_threshold(200_000)  # importing the libraries makes many objects and no garbage
    atexit.register(gc.freeze)  # and at exit there is no need to collect them
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show every name
    try:
        app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        if isinstance(error, NotSaved) and sys.stdin.isatty():
            _save_by_hand(error.results)
        sys.exit(2)
    except SystemExit as ending:
        if ending.code == INTERRUPTED:  # all is tidied by now; do not wait for a thread that is compiling
            sys.stdout.flush()
            os._exit(INTERRUPTED)
        raise
