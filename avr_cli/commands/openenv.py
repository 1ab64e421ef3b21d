from typing import Annotated

import typer

from avr_cli import options


def command(
    env_id: options.EnvId,
    source: options.Source = None,
    set_: options.Set = None,
    host: Annotated[str, typer.Option(help="The address to listen on. The server asks for no password.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    max_episodes: Annotated[int, typer.Option(min=1, metavar="N", help="The most clients at once.")] = 256,
) -> None:
    """Serve an environment to OpenEnv's clients."""
    import socket

    from avr_gym.integrations.openenv import create_app, serve

    app = create_app(env_id, options.env_settings(source, set_), max_episodes)
    family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    with socket.create_server((host, port), family=family, backlog=max_episodes) as listener:
        typer.echo(f"Serving {env_id} at http://{name}:{listener.getsockname()[1]}\nCtrl-C stops.")
        serve(app, listener)
