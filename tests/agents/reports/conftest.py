import json

import pytest
from browsing import HOSTILE, browser, visit  # noqa: F401
from firefox import firefox, visit_in_firefox  # noqa: F401

import avr_gym
from avr_agents import Run, Usage
from avr_agents.runs.settings import describe_run
from avr_agents.runs.writer import RunWriter, episode_record


def _write_run(
    folder, script, agent="agent", env_id="RavenFair-v0", settings=None, say="", tokens=0, dollars=None, **described
):
    """Real episodes from a script with a letter for each: Right, Wrong, None, or Tools and then right.

    X is a refusal, and F names the Features that do not hold.
    """
    settings = {"split": "test"} | (settings or {})
    env = avr_gym.make(env_id, **settings)
    described = {"episodes": len(script)} | described
    with RunWriter(folder, describe_run(env, env_id, settings, agent=agent, **described)) as writer:
        for letter, (run, index) in zip(script, list(writer.missing())):
            env.reset(options={"index": index})
            answer = env.task.solution(env.puzzle)
            if "objects" in answer:
                answer["rules"] = env.puzzle.to_dict()["rules"]
            if letter == "W":
                answer = _spoiled(answer)
            if letter == "F":
                answer["features"] = sorted(set(env.puzzle.vocabulary) - set(answer["features"]))
            if letter == "T":
                env.step({"name": "zoom", "arguments": {"bbox": [0, 0, 500, 500]}})
                env.step({"name": "reflect", "arguments": {"draft": answer}})
            env.step(say + ("I cannot tell." if letter in "NX" else f"\n<answer>{json.dumps(answer)}</answer>"))
            usage = Usage(input_tokens=tokens, refusals=int(letter == "X"))
            if dollars is not None:
                usage.add_dollars(dollars)
            writer.add(episode_record(env.give_up(), index, run, usage))
    return Run(folder)


def _spoiled(answer):
    if "objects" in answer:
        objects = [item | {"shape": "heptagon"} for item in answer["objects"]]
        return answer | {"objects": objects, "rules": [{"attribute": "shape", "rule": "arithmetic"}]}
    return {"choice": answer["choice"] % 8 + 1} if "choice" in answer else answer | {"bbox": [0, 0, 5, 5]}


@pytest.fixture(scope="session")
def write_run():
    return _write_run


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Runs on three boards, by name. The first four are ranked together."""
    root = tmp_path_factory.mktemp("study")
    no_cot = {"agent_args": {"cot": False}}
    runs = {
        "good": _write_run(root / "good", "TRRRRRRRRRRW", "self-reflection", model="m", tokens=900, dollars=0.02),
        "base": _write_run(root / "base", "RRWWWWWWWWNN", "single-shot", model="m", tokens=300),
        "bare": _write_run(root / "bare", "WWWWWWWWWWWR", "single-shot", model="m", agent_settings=no_cot),
        "hostile": _write_run(
            root / "=<script>$x$ <!--", "RRRRWWWWWWWW", HOSTILE, model=HOSTILE, say=HOSTILE, tokens=50
        ),
        "short": _write_run(root / "short", "RRR", "person"),
        "unfinished": _write_run(root / "unfinished", "RR", "slow", episodes=12),
        "empty": _write_run(root / "empty", "", "idle", episodes=12),
        "choice": _write_run(root / "choice", "RWRRRR", "picker", "RavenFairChoice-v0", episodes=3, runs=2),
        "odd": _write_run(root / "odd", "TWN", "spotter", "OddOneOut-v0"),
    }
    grades = [{"cot_score": index % 11, "hallucination": False, "misquote": False} for index in range(12)]
    for name in ("good", "base"):
        lines = [json.dumps({"run": 0, "index": index, "judge": grade}) for index, grade in enumerate(grades)]
        (runs[name].path / "judge.jsonl").write_text("\n".join(lines) + "\n")
    return runs
