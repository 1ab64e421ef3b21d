"""Builds the command from the modules of `avr_cli.commands`, and turns users' mistakes into one line."""

import gc
import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from avr_cli import commands


def _show_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        typer.echo(f"avr-gym {metadata.version('avr-gym')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Gymnasium environments for abstract visual reasoning."""


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_options)
    for module in pkgutil.iter_modules(commands.__path__):
        app.command(module.name)(importlib.import_module(f"{commands.__name__}.{module.name}").command)
    return app


def main() -> None:
    # Importing an SDK or torch makes many lasting objects, which the default threshold would sweep again and again.
    gc.set_threshold(50_000)
    try:
        build_app()(prog_name="avr-gym")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except ValueError as error:
        from avr_gym.core.errors import UserError

        if not isinstance(error, UserError):
            raise
        sys.exit(f"error: {error}")
