"""Turns the texts that are written for agents into words for a person, so that both are told the same."""

import re

from avr_gym.core.task import Task

_EVERY_TASK = {
    # An example of JSON that is a sentence of its own.
    r"An? (?:answer|call) reads \{(?:[^.\n]|\.\.\.|\.\d)*\}\.": "",
    r"(?m) +$|^ (?=\S)": "",
    r"\n{3,}": "\n\n",
}


def for_people(task: Task, text: str) -> str:
    """A text without the notation that only an agent needs.

    Args:
        task: Whose `plain_words` apply.
        text: Its instructions, a statement, a tool's help or result, or a sentence of a verdict.
    """
    for pattern, replacement in (*task.plain_words.items(), *_EVERY_TASK.items()):
        text = re.sub(pattern, replacement, text)
    return text.strip()
