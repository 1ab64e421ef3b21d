"""What `avr-gym play` does in the terminal, for one person and for a study."""

import shlex
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import typer

from avr_agents.evaluation.interactive import InteractiveRun
from avr_agents.play.game import Game
from avr_agents.play.server import PlayServer, StudyServer, address_of
from avr_agents.play.study import Study, progress
from avr_agents.play.study_file import StudyFile
from avr_agents.reports.text import one_line, printable, shortened
from avr_cli.summaries import align
from avr_gym.runtime.hosts import is_loopback


def play_alone(
    env_id: str,
    settings: dict[str, Any],
    name: str,
    episodes: int | None,
    out: Path | None,
    host: str,
    port: int,
    browser: bool,
) -> None:
    with PlayServer(host, port) as server:
        run = InteractiveRun(env_id, settings, name=name, episodes=episodes, out=out and out.expanduser())
        server.game = Game(run)
        with suppress(KeyboardInterrupt):
            typer.echo(printable(f"Play at {server.url}\nEach step is saved in {run.folder}. Ctrl-C stops."))
            if browser:
                server.open_in_browser()
            server.serve_forever()
        with server.lock:
            summary = run.close()
    going_on = "" if summary["finished"] else " The same command goes on from here."
    typer.echo(f"\nPlayed {summary['episodes']:,} of {summary['planned']:,} puzzles.{going_on}")


def serve_study(path: Path, host: str, port: int) -> None:
    """The links are not printed, since a server's output often goes into a log."""
    file = StudyFile(path)
    with StudyServer(host, port) as server, Study(file) as server.study, suppress(KeyboardInterrupt):
        command = shlex.join(["avr-gym", "play", str(path), "--host", host, "--port", str(server.server_port)])
        lines = [
            f"The study is served at {server.url}",
            f"Each step is saved in {file.out}. Ctrl-C stops, and the same command goes on.",
            f"The links:  {command} --links",
            f"Progress:   avr-gym play {shlex.quote(str(path))} --progress",
        ]
        if not is_loopback(host):
            lines.append("This traffic is not encrypted. Beyond a network that you trust, use a proxy with HTTPS.")
        typer.echo(printable("\n".join(lines)))
        server.serve_forever()
    typer.echo(f"\n{_tally(Counter(row.status for row in progress(file)))}")


def print_links(path: Path, host: str, port: int) -> None:
    file = StudyFile(path)
    address = (file.options.address or address_of(host, port)).removesuffix("/")
    rows = [f"{name},{address}/#{secret}" for name, secret in file.make_secrets().items()]
    typer.echo("\n".join(["participant,link", *rows]))


def print_progress(path: Path) -> None:
    file = StudyFile(path)
    rows, questions = list(progress(file)), [question.name for question in file.options.questions]
    table = [("participant", "status", "answered", "right", "median time", *map(one_line, questions))]
    for row in rows:
        results = (f"{row.answered} of {file.options.episodes}", str(row.right), f"{row.median_seconds or 0:.1f} s")
        answers = (shortened(one_line(row.answers.get(name) or ""), 40) for name in questions)
        table.append((row.name, row.status, *(results if row.answered else ("", "", "")), *answers))
    typer.echo(printable("\n".join([*align(table), "", _tally(Counter(row.status for row in rows))])))


def _tally(statuses: Counter[str]) -> str:
    finished, waiting = statuses["finished"], statuses["not begun"]
    return f"{finished:,} finished, {statuses.total() - finished - waiting:,} under way, {waiting:,} not begun."
