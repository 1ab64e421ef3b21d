"""Every word that the architectures add to the environment's own text."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from avr_gym.replies import REFLECT

AFTER_EXAMPLES = 'That was the last example. Here is your puzzle; "the first image" is the one in this message, if any.'
NO_TOOLS = "Tools cannot be used here."
CUT_OFF = "Your reply ran into the length limit. Be much briefer."
ANY_ASPECT = "Say what it tells about the answer."

_SUBMIT = "submit your answer as <answer>{...}</answer>"
_CALL = 'Call one tool a reply, as <tool_call>{"name": "...", "arguments": {...}}</tool_call>, and wait.'
_NO_REASONING = "Write no reasoning and no explanation"


@dataclass(frozen=True)
class Wording:
    """The requests whose words depend on the model, the task and the user's settings."""

    reasoning: Literal["written", "private", "none"]
    """A model that thinks has `private`: it reasons by itself, and may refuse if it is told to write that out."""
    reasoning_request: str
    """The task's own sentence, which follows the request for an answer."""
    prompt: Literal["default", "own", "exact"]
    """A user's own prompt sets the form of an answer, so none is added to it. Nothing is added to an exact one."""

    def answer(self) -> str:
        if self.prompt == "exact":
            return ""
        if self.prompt == "own":
            return {"written": "Reason step by step in writing.", "private": "", "none": f"{_NO_REASONING}."}[
                self.reasoning
            ]
        return {
            "written": f"Reason step by step in writing, then {_SUBMIT} in the same reply.{self._task_request()}",
            "private": f"When you are sure, {_SUBMIT}.{self._task_request()}",
            "none": f"{_NO_REASONING}: only {_SUBMIT}.",
        }[self.reasoning]

    def retry(self, error: str) -> str:
        return f"{error} Now {_SUBMIT}." if self.prompt == "default" else f"{error} Answer again."

    def foresight(self, tools: list[str]) -> str:
        if self.prompt == "exact":
            return ""
        plan = []
        if self.reasoning == "written":
            plan.append("Begin each reply by reasoning about what you see and what you still need to know.")
        if visual := ", ".join(tool for tool in tools if tool != REFLECT):
            plan.append(f"Wherever a detail that decides the answer is hard to see, look with a tool ({visual}).")
        if REFLECT in tools:
            plan.append("Check your answer with reflect. Keep it if it holds up, and correct it if it does not.")
        if self.prompt == "default":
            if tools:
                plan.append(_CALL)
            plan.append(f"When you are sure, {_SUBMIT}.{self._task_request()}")
        if self.reasoning == "none":
            plan.append(f"{_NO_REASONING}: each reply is the action alone.")
        return " ".join(plan)

    def rating(self) -> str:
        start = {
            "written": "Check that answer against the puzzle, point by point, and name any flaw. Then rate",
            "private": "Check that answer against the puzzle, and name any flaw. Then rate",
            "none": "Rate",
        }[self.reasoning]
        end = "Write nothing but" if self.reasoning == "none" else "End with"
        return f"{start} how sure you are that it is right, from 0 (wrong) to 10 (certain). {end} <score>n</score>."

    def revisit(self, review: str) -> str:
        written = self.reasoning == "written"
        task = "Go back over your reasoning, find the weakest step and mend it" if written else "Think again"
        return f"Your own review of that answer:\n{review}\n\nThat is not sure enough. {task}. You may keep the answer."

    def specialist(self, subject: str, question: str) -> str:
        form = {
            "written": "Show your working briefly, and end with your finding",
            "private": "Give your finding, briefly",
            "none": "Give your finding alone, in one line",
        }[self.reasoning]
        return (
            f"You are the specialist for {subject} in a team. Another member writes the answer, so call no tool and "
            f"submit nothing. Attend to {subject} only. {question} {form}."
        )

    def _task_request(self) -> str:
        return f" {self.reasoning_request}" if self.reasoning_request and self.reasoning != "none" else ""


def example(number: int, count: int) -> str:
    return f"Example {number} of {count}."


def reports(findings: Mapping[str, str]) -> str:
    sections = [f"Report on {subject}:\n{finding or '(none)'}" for subject, finding in findings.items()]
    task = "Combine the reports into one answer. Where one disagrees with the puzzle, trust the puzzle."
    return "\n\n".join(["Specialists have each studied one side of this puzzle.", *sections, task])
