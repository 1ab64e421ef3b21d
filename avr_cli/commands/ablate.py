from typing import Annotated

import typer

from avr_cli import options


def command(
    context: typer.Context,
    env_id: options.EnvId,
    agent: Annotated[str, typer.Option(metavar="NAME", help="One that calls tools, such as foresight or solver.")],
    episodes: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Puzzles in each row. Default: 200, or all of a source.")
    ] = None,
    runs: Annotated[int | None, typer.Option(min=1, metavar="N", help="How often each puzzle is played.")] = None,
    out: options.Root = None,
    source: options.Source = None,
    set_: options.Set = None,
    balance: options.Balance = None,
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
    """Do tools help? Play the same puzzles with no tools, with placebos, with each tool alone and with all."""
    from avr_agents.evaluation.ablation import AblationPlan
    from avr_cli.series import run_ablation

    given = options.of_evaluation(context, "env_id", "out") | {"env": env_id}
    raise typer.Exit(run_ablation(AblationPlan(given), out, dry_run))
