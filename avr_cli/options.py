"""Options that several subcommands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

EnvId = Annotated[
    str, typer.Argument(metavar="ENV", help="An environment id, such as RavenFair-v0, or my_module:MyTask.")
]
EnvIdOrMixture = Annotated[
    str,
    typer.Argument(
        metavar="ENV", help="An environment id, such as RavenFair-v0, or my_module:MyTask, or a YAML file of a mixture."
    ),
]
Source = Annotated[Path | None, typer.Option(help="A data set to read in place of generated puzzles.")]
MovedSource = Annotated[Path | None, typer.Option("--source", help="Where a run's data set is, if it has moved.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A setting of gym.make, such as view=text. Repeat for more."),
]
Balance = Annotated[
    str | None,
    typer.Option(metavar="CONTROL", help="Give each value of a control, such as difficulty, the same share."),
]
Workers = Annotated[int, typer.Option(min=1, help="The number of processes.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")]
BaseUrl = Annotated[str | None, typer.Option(metavar="URL", help="The address of another server for the model's API.")]
ModelArgs = Annotated[
    list[str] | None, typer.Option("--model-arg", metavar="NAME=VALUE", help="A parameter of the model's API.")
]
Model = Annotated[
    str | None,
    typer.Option(metavar="PROVIDER/NAME", help="Such as openai/gpt-6-luna, hf/FOLDER, sb3/PATH or a supervised run."),
]
Temperature = Annotated[
    str | None, typer.Option(metavar="NUMBER", help="The model's sampling temperature, or none to send none.")
]
MaxTokens = Annotated[int | None, typer.Option(metavar="N", help="The most tokens in one reply.")]
ReasoningEffort = Annotated[
    str | None, typer.Option(metavar="LEVEL", help="Such as low or high, for a reasoning model.")
]
SystemPrompt = Annotated[str | None, typer.Option(help="A system prompt for the model.")]
Shots = Annotated[int | None, typer.Option(metavar="N", help="Worked examples from the train split.")]
AgentArgs = Annotated[
    list[str] | None,
    typer.Option("--agent-arg", metavar="NAME=VALUE", help="A setting of the agent, such as cot=false."),
]
Seed = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Seeds the agents; the puzzles stay the same. Default: 0.")
]
AgentName = Annotated[str | None, typer.Option(help="The agent's name in tables and reports.")]
Concurrency = Annotated[
    int | None,
    typer.Option(
        min=1, metavar="N", help="Episodes at once in each process. Default: 16 if async, 64 for policy, else 1."
    ),
]
Root = Annotated[
    Path | None, typer.Option(metavar="DIR", help="For the run folders. Default: under runs/, named for the settings.")
]
SharedBudget = Annotated[
    int | None, typer.Option(min=1, metavar="TOKENS", help="Stop when the runs together have spent this many tokens.")
]
BudgetUsd = Annotated[
    float | None,
    typer.Option(metavar="DOLLARS", help="Stop before the cost, with what is already stored, would pass this."),
]
Prices = Annotated[
    list[str] | None,
    typer.Option(
        "--price",
        metavar="KIND=DOLLARS",
        help="For a million tokens, in place of the price table: input and output, and cache_read and cache_write.",
    ),
]
Wandb = Annotated[
    str | None,
    typer.Option(metavar="PROJECT", help="Log settings, progress and metrics to this Weights & Biases project."),
]
OnlyEstimate = Annotated[
    bool, typer.Option("--dry-run", help="Estimate the calls, tokens and dollars, and play nothing.")
]

_TEXT_SETTINGS = ("prompt", "source")


def read_pairs(pairs: list[str] | None) -> dict[str, Any]:
    """Read NAME=VALUE options. A value is YAML, so 2, false, [a, b] and {color: [arithmetic]} have their types."""
    from avr_gym.core.errors import UserError
    from avr_gym.runtime.yaml_files import parse_yaml

    values: dict[str, Any] = {}
    for pair in pairs or ():
        name, equals, text = pair.partition("=")
        name = name.strip()
        if not equals:
            # Not quoted, since it may be a key.
            raise typer.BadParameter("each setting and argument must have the form NAME=VALUE")
        if name in values:
            raise typer.BadParameter(f"{name} is set twice; give it once, with all that it is to hold")
        try:
            values[name] = text if name in _TEXT_SETTINGS else parse_yaml(text)
        except UserError as error:
            raise typer.BadParameter(f"the value of {name}: {error}; if it is text, put it in quotes") from None
    return values


def of_evaluation(context: typer.Context, *left_out: str) -> dict[str, Any]:
    """The options of an evaluation that the user gave, under the names that they have in `EvalOptions`.

    Args:
        context: That of `eval`, `suite` or `ablate`, which holds the values of all the command's parameters.
        *left_out: Those that the command uses itself.
    """
    values = {name: value for name, value in context.params.items() if name not in (*left_out, "dry_run")}
    values["env_settings"] = env_settings(values.pop("source", None), values.pop("set_"))
    values["model_args"] = read_pairs(values.pop("model_arg"))
    values["agent_args"] = read_pairs(values.pop("agent_arg"))
    values["prices"] = read_pairs(values.pop("price")) or None
    given = {name: value for name, value in values.items() if value is not None}
    if given["workers"] == 1:
        del given["workers"]  # It is the default, and must not outrank what a study's file says.
    if given.get("temperature", "0").lower() in ("none", "null", ""):
        given["temperature"] = None
    return given


def env_settings(source: Path | None, pairs: list[str] | None) -> dict[str, Any]:
    from avr_gym.registry import env_settings_from_yaml

    return env_settings_from_yaml(read_pairs(pairs)) | ({} if source is None else {"source": str(source)})
