import atexit
import gc
from pathlib import Path
from typing import Annotated, Any

import typer

from avr_cli import options


def _option(help_text: str, metavar: str | None = None, **limits: Any) -> Any:
    return typer.Option(help=help_text, metavar=metavar, show_default=False, **limits)


def command(
    context: typer.Context,
    target: Annotated[
        str,
        typer.Argument(
            metavar="ENV", help="An environment id such as RavenFair-v0, my_module:MyTask, or a study's YAML file."
        ),
    ],
    agent: Annotated[
        str | None,
        _option(
            "random; one of the environment's own, which avr-gym envs lists; policy; single-shot, self-consistency, "
            "embedding, self-reflection, multi-agent, hybrid, foresight; or your own, as my_module:MyAgent.",
            "NAME",
        ),
    ] = None,
    episodes: Annotated[int | None, _option("Puzzles to play. Default: 200, or all of a source.", "N", min=1)] = None,
    runs: Annotated[int | None, _option("How often each puzzle is played. Default: 1.", "N", min=1)] = None,
    out: Annotated[Path | None, _option("The run folder. Default: one under runs/, named for the settings.")] = None,
    source: options.Source = None,
    set_: options.Set = None,
    preset: Annotated[str | None, _option("A named set-up of the environment's family.", "NAME")] = None,
    balance: options.Balance = None,
    seed: options.Seed = None,
    name: options.AgentName = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    temperature: options.Temperature = None,
    max_tokens: options.MaxTokens = None,
    reasoning_effort: options.ReasoningEffort = None,
    system_prompt: options.SystemPrompt = None,
    shots: options.Shots = None,
    model_arg: options.ModelArgs = None,
    agent_arg: options.AgentArgs = None,
    concurrency: options.Concurrency = None,
    budget: Annotated[int | None, _option("Stop when the run has spent this many tokens.", "TOKENS", min=1)] = None,
    budget_usd: options.BudgetUsd = None,
    price: options.Prices = None,
    wandb: options.Wandb = None,
    workers: options.Workers = 1,
    ray: options.Ray = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the first request and estimate the cost.")] = False,
) -> None:
    """Evaluate an agent, or run a study. Run again, the same command goes on where it stopped."""
    given = options.of_evaluation(context, "target", "out") | ({"out": out.expanduser()} if out else {})
    # A provider's SDK makes a great many objects that never die, and searching them for garbage would slow the exit.
    atexit.register(gc.freeze)

    from avr_agents.evaluation.plan import EvalOptions
    from avr_cli import evaluating as console
    from avr_gym import UserError

    if target.lower().endswith((".yaml", ".yml")):
        from avr_agents.evaluation.studies import read_study

        raise typer.Exit(console.run_study(read_study(Path(target), given), dry_run))
    if agent is None:
        raise UserError("name an agent, such as --agent random, or --agent single-shot with a --model")
    raise typer.Exit(console.run_one(EvalOptions.read(given | {"env": target}), dry_run))
