from typing import Annotated

import typer

from avr_cli import options


def command(
    context: typer.Context,
    agent: Annotated[str, typer.Option(metavar="NAME", help="As for eval. solver stands for each family's own.")],
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as standard-v1. Default: every installed family.")
    ] = None,
    env: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this environment. Repeat for more.")] = None,
    levels: Annotated[str | None, typer.Option(metavar="RANGE", help="Only these levels, such as 0-4.")] = None,
    view: Annotated[str | None, typer.Option(metavar="NAME", help="Only this view: image or text.")] = None,
    episodes: Annotated[int | None, typer.Option(min=1, metavar="N", help="Puzzles a level. Default: 20.")] = None,
    out: options.Root = None,
    set_: options.Set = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    temperature: options.Temperature = None,
    max_tokens: options.MaxTokens = None,
    reasoning_effort: options.ReasoningEffort = None,
    system_prompt: options.SystemPrompt = None,
    shots: options.Shots = None,
    model_arg: options.ModelArgs = None,
    agent_arg: options.AgentArgs = None,
    seed: options.Seed = None,
    name: options.AgentName = None,
    concurrency: options.Concurrency = None,
    budget: options.SharedBudget = None,
    budget_usd: options.BudgetUsd = None,
    price: options.Prices = None,
    wandb: options.Wandb = None,
    workers: options.Workers = 1,
    ray: options.Ray = None,
    dry_run: options.OnlyEstimate = False,
) -> None:
    """Play an agent on every family, up the ladder, for one score. Run again, it goes on where it stopped."""
    from avr_agents.evaluation.protocols import Choices
    from avr_agents.evaluation.suite import SuitePlan
    from avr_cli.series import run_suite

    choices = Choices.read({"preset": preset, "envs": env, "levels": levels, "views": view, "episodes": episodes})
    given = options.of_evaluation(context, "preset", "env", "levels", "view", "episodes", "out")
    raise typer.Exit(run_suite(SuitePlan(choices, given), out, dry_run))
