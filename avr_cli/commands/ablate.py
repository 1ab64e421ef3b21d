from typing import Annotated

import typer

from avr_cli import options


def command(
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

    given = {
        "agent": agent,
        "env": env_id,
        "episodes": episodes,
        "runs": runs,
        "env_settings": options.env_settings(source, set_),
        "balance": balance,
        "model": model,
        "base_url": base_url,
        "temperature": temperature,
        "max_tokens": max_tokens,
        "reasoning_effort": reasoning_effort,
        "system_prompt": system_prompt,
        "shots": shots,
        "model_args": options.read_pairs(model_arg),
        "agent_args": options.read_pairs(agent_arg),
        "seed": seed,
        "name": name,
        "concurrency": concurrency,
        "budget": budget,
        "budget_usd": budget_usd,
        "prices": options.read_pairs(price) or None,
        "workers": workers,
        "ray": ray,
        "wandb": wandb,
    }
    raise typer.Exit(run_ablation(AblationPlan(options.those_given(given)), out, dry_run))
