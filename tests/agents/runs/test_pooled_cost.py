import json

import pytest

from avr_agents import Agent, Run, evaluate
from avr_agents.runs.reader import pooled_summary


class Spender(Agent):
    def act(self, obs):
        self.usage.input_tokens += 10**6
        return {"choice": 1}


def test_pooled_runs_each_count_at_their_own_prices(tmp_path):
    usage = {"input_tokens": 10**6, "output_tokens": 0}
    for index, price in enumerate((1, 5)):
        out, prices = tmp_path / str(index), {"input": price, "output": 0}
        evaluate(Spender, "RavenFairChoice-v0", view="text", episodes=2, out=out, prices=prices)
        (out / "episodes.jsonl").write_text((out / "episodes.jsonl").read_text().splitlines(keepends=True)[index])
        place = {"run": 0, "index": index, "usage": usage}
        (out / "service_failures.jsonl").write_text(json.dumps(place) + "\n")
        (out / "judge.jsonl").write_text(json.dumps(place | {"judge": {}}) + "\n")
        (out / "run.json").write_text(json.dumps(Run(out).settings | {"judge_prices": prices | {"input": 2 * price}}))
    pooled = pooled_summary([Run(tmp_path / "0"), Run(tmp_path / "1")])
    cost = [pooled["cost"][name] for name in ("dollars", "per_episode", "broken_off", "judge")]
    assert cost == pytest.approx([6, 3, 6, 12])
    assert pooled["service_failures"]["failed_attempts"] == 2
