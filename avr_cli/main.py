"""Builds the command from the modules of `avr_cli.commands`, and turns users' mistakes into one line."""

import gc
import importlib
import inspect
import pkgutil
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from avr_cli import commands


class _Command(TyperCommand):
    """A command whose help also describes the environment, if its argument ENV is given."""

    env_id: str | None = None

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # Help is printed before any argument is processed, so the id is picked out first.
        if "--help" in args:
            given = self.make_parser(ctx).parse_args(args=list(args))[0]
            found = [given.get(param.name) for param in self.params if param.metavar == "ENV" and param.name]
            self.env_id = next((text for text in found if isinstance(text, str)), None)
        return super().parse_args(ctx, args)

    def get_help(self, ctx: Any) -> str:
        text = super().get_help(ctx)
        if not any(param.metavar == "ENV" for param in self.params):
            return text
        if self.env_id is None or self.env_id.lower().endswith((".yaml", ".yml")):
            return f"{text}\n\nGive an id before --help to see its settings too. `avr-gym envs` lists the ids."

        from avr_cli.describing import describe

        return f"{text}\n\n{describe(self.env_id)}"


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


def build_app(arguments: Sequence[str] | None = None) -> typer.Typer:
    """The whole command, or only what these arguments need of it, since the options of all are slow to build."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_options)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    only_lists = arguments is not None and list(arguments) in ([], ["--help"])
    for name in [arguments[0]] if arguments and arguments[0] in names else names:
        command = importlib.import_module(f"{commands.__name__}.{name}").command
        app.command(name, cls=_Command, help=inspect.getdoc(command))((lambda: None) if only_lists else command)
    return app


def main() -> None:
    # Importing an SDK or torch makes many lasting objects, which the default threshold would sweep again and again.
    gc.set_threshold(50_000)
    try:
        build_app(sys.argv[1:])(prog_name="avr-gym")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except ValueError as error:
        from avr_gym.core.errors import UserError

        if not isinstance(error, UserError):
            raise
        sys.exit(f"error: {error}")
