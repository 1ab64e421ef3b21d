import re

import pytest

import avr_gym
from avr_agents.play.wording import for_people
from avr_gym import ENV_IDS

NOTATION = re.compile(r"[{}\[\]`_]|bbox|JSON|tool_call|<answer>|\b(?:reply|answer reads|answer lists)\b")


def sentences(text):
    return re.split(r"(?<=[a-z)\d}\]]\.) |\n+", text)


def rules(env, conditions):
    return for_people(env.task, env.rules(conditions))


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_a_person_is_told_what_an_agent_is_at_every_level_but_no_notation(env_id):
    env = avr_gym.make(env_id, difficulty=[0, avr_gym.make(env_id).task.difficulties[-1]])
    for conditions in env.conditions:
        for_agent, for_person = env.rules(conditions), rules(env, conditions)
        assert not NOTATION.search(for_person)
        # A sentence with no notation keeps its numbers and most of its words, and no number is new.
        words = set(re.findall(r"\w+", for_person))
        for sentence in sentences(for_agent):
            said = set(re.findall(r"\w+", sentence))
            if not NOTATION.search(sentence) and "^" not in sentence:
                assert len(said - words) <= len(said) // 3, sentence
                assert not any(map(str.isdecimal, said - words)), sentence
        assert set(re.findall(r"\d+", for_person)) <= set(re.findall(r"\d+", for_agent))
    assert not any(NOTATION.search(for_people(env.task, one["function"]["description"])) for one in env.tool_schemas)


@pytest.mark.parametrize(
    ("env_id", "fact"),
    [
        ("Folding-v0", "Mark all holes, of which there are at most 12."),
        ("LogicMatrix-v0", "for the layers that occur."),
        ("RavenFair-v0", "- out in grid: 0 the outer object, 1-4 a 2x2 grid inside it"),
        ("Zendo-v0", "with at most 8 conditions in all."),
        ("Zendo-v0", "- every: every F is also a G; true if there is no F"),
    ],
)
def test_a_fact_that_stands_beside_notation_is_kept(env_id, fact):
    env = avr_gym.make(env_id, difficulty=5)
    assert fact in rules(env, env.conditions[0])


@pytest.mark.parametrize("env_id", ["RavenFair-v0", "RavenFairChoice-v0", "Zendo-v0"])
def test_a_text_view_loses_its_json_and_nothing_else(env_id):
    session = avr_gym.Session(env_id, 0, view="text", difficulty=3)
    task = session.env.task
    statement = task.statement(session.episode.puzzle)
    plain, values = for_people(task, statement), r"[\d.]*\d|red|blue|yellow|small|large|circle|square|\w+gon|triangle"
    assert not NOTATION.search(plain)
    assert re.findall(values, plain) == re.findall(values, statement)


def test_a_users_own_prompt_replaces_the_rules_for_a_person_too():
    env = avr_gym.make("Arc-v0", prompt="{steps} Guess the grid.")
    assert rules(env, env.conditions[0]) == "Guess the grid."


def test_a_shape_in_a_verdict_is_drawn():
    plain = for_people(avr_gym.make("Arc-v0").task, "It takes the shape .#./#../....")
    assert plain == "It takes the shape with the rows □■□, ■□□ and □□□."
