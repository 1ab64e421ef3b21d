"""Every word that the architectures add to the environment's own text."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from avr_gym.replies import REFLECT

AFTER_EXAMPLES = 'That was the last example. Here is your puzzle; "the first image" is the one in this message, if any.'
NO_TOOLS = "Tools cannot be used here."
CUT_OFF = "Your reply ran into the length limit. Be much briefer."

_SUBMIT = "submit your answer as <answer>{...}</answer>"
_RULES = ' Put the rules that you found into its "rules" field.'


def example(number: int, count: int) -> str:
    return f"Example {number} of {count}."


def schemas(tools: Iterable[Mapping[str, Any]]) -> str:
    """For a prompt of the user's own, which need not describe the actions. Some servers drop native tools unread."""
    return "\n".join(["The actions, with their arguments:", *(json.dumps(tool["function"]) for tool in tools)])


def answer(cot: bool, rules: bool, has_tools: bool) -> str:
    start = "Call no tool but submit. " if has_tools else ""
    if not cot:
        return f"{start}Write no reasoning and no explanation: only {_SUBMIT}."
    return f"{start}Reason step by step in writing, then {_SUBMIT} in the same reply.{_RULES if rules else ''}"


def retry(error: str, cut_off: bool) -> str:
    return f"{CUT_OFF if cut_off else error} Now {_SUBMIT}."


def foresight(cot: bool, rules: bool, tools: list[str]) -> str:
    plan = []
    if visual := [tool for tool in tools if tool != REFLECT]:
        plan.append(
            f"Wherever a detail that decides the answer is hard to see, look with a tool ({', '.join(visual)})."
        )
    if REFLECT in tools:
        plan.append("Check your answer with reflect. Keep it if it holds up, and correct it if it does not.")
    if tools:
        plan.append('Call one tool a reply, as <tool_call>{"name": "...", "arguments": {...}}</tool_call>, and wait.')
    plan.append(f"When you are sure, {_SUBMIT}.{_RULES if rules and cot else ''}")
    if cot:
        return " ".join(["Begin each reply by reasoning about what you see and what you still need to know.", *plan])
    return " ".join([*plan, "Write no reasoning and no explanation: each reply is the action alone."])


def rating(cot: bool) -> str:
    start = "Check that answer against the puzzle, point by point, and name any flaw. Then rate" if cot else "Rate"
    end = "End with" if cot else "Write nothing but"
    return f"{start} how sure you are that it is right, from 0 (wrong) to 10 (certain). {end} <score>n</score>."


def revisit(review: str, cot: bool) -> str:
    task = "Go back over your reasoning, find the weakest step and mend it" if cot else "Think again"
    return f"Your own review of that answer:\n{review}\n\nThat is not sure enough. {task}. You may keep the answer."


def specialist(subject: str, question: str, cot: bool) -> str:
    form = "Show your working briefly, and end with your finding" if cot else "Give your finding alone, in one line"
    return (
        f"You are the specialist for {subject} in a team. Another member writes the answer, so call no tool and "
        f"submit nothing. Attend to {subject} only. {question} {form}."
    )


def reports(findings: Mapping[str, str]) -> str:
    sections = [f"Report on {subject}:\n{finding or '(none)'}" for subject, finding in findings.items()]
    task = "Combine the reports into one answer. Where one disagrees with the puzzle, trust the puzzle."
    return "\n\n".join(["Specialists have each studied one side of this puzzle.", *sections, task])
