"""Cost and budgets, against sums that are worked out here from the counts that a scripted server sent."""

import asyncio
import json
import random
import shutil
from pathlib import Path

import pytest
import skill
from chatting import HELLO, complete
from evaluations import lines
from servers import FORMATS, Events, Raw, Reply, ScriptedServer, Status

from avr_agents import Agent, Run, ServiceError, Usage, ablate, backends, evaluate, score_run, suite
from avr_agents.analysis.costs import in_dollars
from avr_agents.backends import ModelSettings, pricing
from avr_agents.backends.base import Billing
from avr_agents.backends.providers import locate
from avr_agents.evaluation.plan import EvalOptions
from avr_agents.evaluation.studies import read_study
from avr_cli import evaluating
from avr_gym import UserError

genai_prices = pytest.importorskip("genai_prices", reason="needs the llm extra")
pytestmark = pytest.mark.extras

TABLE = f"genai-prices {genai_prices.__version__}"
ANSWER = '<answer>{"value": 0}</answer>'
PRICES = {"input": 2, "output": 10, "cache_read": 0.5, "cache_write": 4}
SONNET = "anthropic/claude-sonnet-4-5"
# Each says: 1,000 in, of which 600 were read from the cache and 100 written; 200 out, of which 150 were thinking.
COUNTS = {
    "completions": {
        "prompt_tokens": 1000,
        "completion_tokens": 200,
        "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 100},
        "completion_tokens_details": {"reasoning_tokens": 150},
    },
    "responses": {
        "input_tokens": 1000,
        "output_tokens": 200,
        "input_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 100},
        "output_tokens_details": {"reasoning_tokens": 150},
    },
    "messages": {
        "input_tokens": 300,
        "cache_read_input_tokens": 600,
        "cache_creation_input_tokens": 100,
        "output_tokens": 200,
        "output_tokens_details": {"thinking_tokens": 150},
    },
}
A_CALL = (300 * 2 + 600 * 0.5 + 100 * 4 + 200 * 10) / 1e6


def billed(request, text=ANSWER, **more):
    """A reply in the request's format, streamed if it asks, with `COUNTS` and more in its usage."""
    wire = request.path.rpartition("/")[2]
    usage, (whole, streamed) = COUNTS[wire] | more, FORMATS[wire]
    if not request.body.get("stream"):
        return Raw(whole(Reply(text)) | {"usage": usage})
    events = streamed(Reply(text))
    if wire == "messages":
        at_start = {name: count for name, count in usage.items() if "input" in name}
        events[0]["message"]["usage"] = at_start | {"output_tokens": 1}
        events[-2]["usage"] = {name: count for name, count in usage.items() if name not in at_start}
    else:
        (events[-1]["response"] if wire == "responses" else events[-2])["usage"] = usage
    return Events(events)


def play(server, agent="single-shot", **options):
    given = {"model": "openai/gpt-6-luna", "base_url": server.openai_url, "episodes": 2, "view": "text"}
    return evaluate(agent, skill.ID, **given | options)


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("wire", COUNTS)
def test_each_api_gives_its_counts_and_the_providers_figure_outranks_stated_prices(wire, stream):
    more = {}
    with ScriptedServer(lambda request: billed(request, **more)) as server:
        given = {"model_args": {"stream": stream} | ({"api": "responses"} if wire == "responses" else {})}
        if wire == "messages":
            given |= {"model": SONNET, "base_url": server.anthropic_url}
        stated = play(server, prices=PRICES, episodes=1, **given)
        more["cost"] = 0.25
        told = play(server, prices=PRICES, episodes=1, **given)
    names = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens")
    assert [stated["usage"][name] for name in names] == [1000, 600, 100, 200, 150]
    assert stated["cost"]["priced_by"] == {"stated prices": pytest.approx(A_CALL)}
    assert told["cost"]["priced_by"] == {"provider": 0.25}


@pytest.mark.parametrize(
    ("more", "dollars"),
    [
        ({"cost": 0}, {"provider": 0}),
        ({"cost": 0.5, "cost_details": {"upstream_inference_cost": 2}}, {"provider": 0.5}),
        ({"cost": 0.5, "is_byok": True, "cost_details": {"upstream_inference_cost": 2}}, {"provider": 2.5}),
        ({"cost": 0.5, "is_byok": True}, {}),
        ({"cost": -1}, {}),
        ({"cost": "free"}, {}),
    ],
)
def test_the_providers_figure_counts_only_if_it_is_the_whole_price(more, dollars):
    usage = Usage()
    with ScriptedServer(lambda request: billed(request, **more)) as server:
        complete(HELLO, usage=usage, model="openrouter/x", base_url=server.openai_url)
    assert (usage.dollars, usage.unpriced_calls) == (dollars, not dollars)


def test_the_table_prices_each_call_alone_and_stated_prices_outrank_it(monkeypatch, tmp_path):
    # Only the pricing is told that the scripted server is the provider's own.
    monkeypatch.setattr(pricing, "locate", lambda settings: locate(ModelSettings(model=settings.model)))
    texts = iter(["no answer yet", ANSWER])
    with ScriptedServer(lambda request: billed(request, next(texts), input_tokens=150_000)) as server:
        given = {"model": SONNET, "base_url": server.anthropic_url, "episodes": 1, "out": tmp_path}
        given["model_args"] = {"check_context": False}
        listed, stated, again = play(server, **given), play(server, prices=PRICES, **given), play(server, **given)
    # Together the two calls are past 200,000 tokens, from where this model costs more.
    each = (150_000 * 3 + 600 * 0.3 + 100 * 3.75 + 200 * 15) / 1e6
    assert listed["cost"]["priced_by"] == {TABLE: pytest.approx(2 * each)}
    assert stated["cost"]["dollars"] == pytest.approx(2 * (A_CALL + 149_700 * 2 / 1e6))
    assert again["cost"] == stated["cost"]


def listed_price(model, base_url=None, **billing):
    reply = backends.Reply("", input_tokens=1000, output_tokens=100, billing=Billing(**billing))
    found = pricing.Pricer(ModelSettings(model=model, base_url=base_url)).price(reply)
    return found and found.dollars


def test_the_table_holds_only_for_a_known_model_at_its_public_service(monkeypatch):
    assert listed_price(SONNET) == pytest.approx((1000 * 3 + 100 * 15) / 1e6)
    assert listed_price(SONNET, cache_write_tokens=1000, cache_write_1h_tokens=1000) == pytest.approx(0.0075)
    assert listed_price("openai/gpt-5", tiers=(("service_tier", "flex"),)) == listed_price("openai/gpt-5") / 2
    assert listed_price("gemini/gemini-2.5-flash") > 0
    assert listed_price("openai/deepseek-chat", "https://api.deepseek.com/v1") > 0
    for model in ("openai/my-own", "vllm/gpt-6-luna", "ollama/gpt-oss:20b", "hf/gpt-6-luna"):
        assert listed_price(model) is None
    for host in ("127.0.0.1:8", "llm.example", "api.openai.com.example", "me.modal.run", "me.openai.azure.com"):
        assert listed_price("openai/gpt-4o", f"https://{host}/v1") is None
    monkeypatch.setenv("OPENAI_BASE_URL", "https://llm.example/v1")
    assert listed_price("openai/gpt-4o") is None


def test_a_cost_that_is_known_in_part_is_not_measured():
    costs = iter([{"cost": 1}, {}])
    with ScriptedServer(lambda request: billed(request, **next(costs))) as server:
        cost = play(server)["cost"]
    assert (cost["dollars"], cost["per_episode"], cost["priced_by"], cost["unpriced_episodes"]) == (None, None, {}, 1)
    assert evaluate("random", skill.ID, episodes=1)["cost"]["dollars"] is None


def test_every_call_that_was_billed_is_in_some_part_of_the_cost(tmp_path):
    rng, paid = random.Random(0), []

    def service(request):
        if rng.random() < 0.15:
            return Status(500)
        paid.append(rng.randrange(1, 100) / 1000)
        if "grading the reasoning" in request.text:
            text = rng.choice(["hm", '{"cot_score": 5, "hallucination": false, "misquote": false}'])
        else:
            text = rng.choice(["", "I wonder.", ANSWER, ANSWER])
        return billed(request, text, cost=paid[-1])

    with ScriptedServer(service) as server:
        given = {"agent_args": {"specialists": ["one"]}, "concurrency": 1}
        given["model_args"] = {"max_retries": 0, "check_context": False}
        cost = play(server, "multi-agent", episodes=8, out=tmp_path, **given)["cost"]
        assert cost["broken_off"] > 0
        assert cost["dollars"] + cost["broken_off"] == pytest.approx(sum(paid))
        assert cost["per_episode"] == pytest.approx(cost["dollars"] / 8)
        paid.clear()
        rng.random = lambda: 1
        for _ in range(2):
            judged = score_run(tmp_path, judge="openai/judge", base_url=server.openai_url)["cost"]
    assert judged == cost | {"judge": pytest.approx(sum(paid))}


class Spender(Agent):
    """An episode costs $0.10 at `TEN_CENTS`, and up to twice as much if it is `uneven`."""

    def __init__(self, uneven=False):
        self.uneven = uneven

    async def act(self, obs):
        self.usage.input_tokens += 100_000 + self.uneven * (self.briefing.seed % 100_000)
        await asyncio.sleep(0)
        return ANSWER


TEN_CENTS = {"input": 1, "output": 1}


@pytest.mark.parametrize("concurrency", [1, 64])
def test_a_budget_counts_what_was_spent_before(tmp_path, concurrency):
    def spend(budget, **more):
        given = {"episodes": 30, "concurrency": concurrency, "out": tmp_path}
        return evaluate(Spender, skill.ID, budget_usd=budget, **given | more)["episodes"]

    assert [spend(1, prices=TEN_CENTS), spend(1), spend(1.59), spend(None)] == [10, 10, 15, 30]


@pytest.mark.parametrize("seed", range(5))
def test_a_budget_holds_with_many_uneven_episodes_in_flight(seed):
    given = {"agent_args": {"uneven": True}, "prices": TEN_CENTS, "concurrency": 64, "seed": seed}
    assert 2.8 < evaluate(Spender, skill.ID, budget_usd=3, **given)["cost"]["dollars"] <= 3


@pytest.mark.parametrize("stop", [KeyboardInterrupt, ServiceError])
def test_an_episode_that_was_broken_off_still_counts_toward_the_budget(tmp_path, stop):
    stops = [stop("gone"), None, None]

    class Stopped(Spender):
        async def act(self, obs):
            reply = await super().act(obs)
            if stops and (error := stops.pop()):
                raise error
            return reply

    given = {"budget_usd": 0.5, "prices": TEN_CENTS, "concurrency": 1, "out": tmp_path}
    if stop is KeyboardInterrupt:
        with pytest.raises(KeyboardInterrupt):
            evaluate(Stopped, skill.ID, **given)
    summary = evaluate(Stopped, skill.ID, **given)
    assert (summary["episodes"], summary["cost"]["broken_off"]) == (4, pytest.approx(0.1))
    assert summary["service_failures"]["failed_attempts"] == (stop is ServiceError)


def test_a_budget_is_refused_where_the_cost_cannot_be_measured(tmp_path):
    with ScriptedServer([ANSWER]) as server:
        with pytest.raises(UserError, match="no price is known for openai/gpt-6-luna at this address"):
            play(server, budget_usd=1, out=tmp_path / "run")
        assert (server.count, list(tmp_path.iterdir())) == (0, [])
        with pytest.raises(UserError, match="tokens have no price"):
            play(server, model="openrouter/x", budget_usd=1, episodes=20)
        assert server.count == 1
    with pytest.raises(UserError, match="reports no tokens"):
        evaluate(lambda obs: ANSWER, skill.ID, budget_usd=1)
    assert evaluate("random", skill.ID, episodes=3, budget_usd=1)["finished"]
    for wrong in ({"budget_usd": 0}, {"budget_usd": float("nan")}, {"prices": {"input": 1}}):
        with pytest.raises(UserError, match=next(iter(wrong))):
            evaluate("random", skill.ID, **wrong)


def stored_dollars(root):
    return sum(Run(path.parent).summary["cost"]["dollars"] or 0 for path in root.rglob("run.json"))


def test_the_runs_of_a_suite_share_a_budget_also_with_those_that_were_played_first(tmp_path):
    given = {"envs": [skill.ID], "views": ["text"], "episodes": 2, "prices": TEN_CENTS, "out": tmp_path}
    assert suite(Spender, levels=(2, 3), **given).dollars == pytest.approx(0.4)
    for budget, spent in ((0.75, 0.7), (0.75, 0.7), (0.85, 0.8)):
        assert not suite(Spender, levels=(0, 4), budget_usd=budget, **given).finished
        assert stored_dollars(tmp_path) == pytest.approx(spent)
    result = suite(Spender, levels=(0, 4), budget_usd=1, **given)
    assert (result.finished, result.dollars, result.priced_by) == (True, pytest.approx(1), ["stated prices"])


def test_the_rows_of_an_ablation_share_a_budget(tmp_path):
    class Chooser(Spender):
        async def act(self, obs):
            await super().act(obs)
            return {"choice": 1}

    result = ablate(Chooser, "RavenFairChoice-v0", episodes=2, prices=TEN_CENTS, budget_usd=0.35, out=tmp_path)
    assert (result.finished, stored_dollars(tmp_path)) == (False, pytest.approx(0.3))


def test_a_study_has_one_budget_and_each_model_its_prices(tmp_path, capsys):
    with ScriptedServer(billed) as server:
        models = [{"model": f"openai/{name}", "prices": PRICES} for name in "abc"]
        study = {"envs": [skill.ID], "agents": ["single-shot", "random"], "models": models, "episodes": 2}
        study |= {"base_url": server.openai_url, "out": str(tmp_path / "runs"), "env_settings": {"view": "text"}}
        (tmp_path / "study.yaml").write_text(json.dumps(study))
        assert evaluating.run_study(read_study(tmp_path / "study.yaml", {"budget_usd": 3.5 * A_CALL}), False) == 0
        assert server.count == 3
    printed = capsys.readouterr()
    assert [printed.out.count(word) for word in ("UNFINISHED", "NOT BEGUN", in_dollars(2 * A_CALL))] == [1, 1, 1]
    assert printed.err.count("larger --budget-usd") == 1
    assert len(lines(next(tmp_path.glob("runs/*random")))) == 2


def test_a_dry_run_prices_the_calls_that_it_expects(tmp_path, capsys):
    def shown(**given):
        options = EvalOptions.read({"agent": "self-reflection", "env": skill.ID, "episodes": 50} | given)
        evaluating.run_one(options.model_copy(update={"out": tmp_path}), dry_run=True)
        return capsys.readouterr().out

    listed = shown(model=SONNET)
    tokens = int(listed.partition("100 calls and ")[2].split()[0].replace(",", ""))
    assert f"about {in_dollars(tokens * 3 / 1e6)} for the input, and $1.50 more for each 1,000 output" in listed
    assert "and $1.00 more" in shown(model=SONNET, prices=PRICES)
    assert "Cost: not estimated" in shown(model="vllm/claude-sonnet-4-5")


def test_a_run_and_its_judge_are_priced_afterwards_each_at_its_own_prices(tmp_path):
    with ScriptedServer(billed) as server:
        assert play(server, out=tmp_path)["cost"]["dollars"] is None
        assert score_run(tmp_path, prices=PRICES)["cost"]["dollars"] == pytest.approx(2 * A_CALL)
        cost = score_run(tmp_path, judge="openai/judge", base_url=server.openai_url, prices=TEN_CENTS)["cost"]
    assert (cost["dollars"], cost["judge"]) == pytest.approx((2 * A_CALL, (server.count - 2) * 1200 / 1e6))


def test_a_run_of_format_1_has_no_cost(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "stored/v1/run", tmp_path / "run")
    assert Run(tmp_path / "run").stored_summary()["cost"]["dollars"] is None


@pytest.mark.parametrize(
    ("amount", "text"),
    [(0, "$0.00"), (1234.5, "$1,234.50"), (0.5, "$0.50"), (0.99999, "$1.00"), (1.234e-5, "$0.0000123")],
)
def test_a_small_amount_does_not_read_as_nothing(amount, text):
    assert in_dollars(amount) == text
