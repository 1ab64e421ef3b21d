"""Evaluation through the providers' real SDKs, against a scripted server."""

import pytest
import warm
from evaluations import Faulty, choice_by_image, count_lines, finish_despite_kills, lines, played, start, wait_until
from servers import HANG, INPUT_TOKENS, MODEL_VERSION, Reply, ScriptedServer, Status

from avr_agents import Run, ServiceError, evaluate
from avr_agents.evaluation.plan import EvalOptions
from avr_cli import evaluating as console
from avr_gym import UserError

pytestmark = pytest.mark.extras

ENV = "RavenFairChoice-v0"
KEY = "sk-test-Zq81xWv7Lp30aa"
PROVIDERS = ["openai", "anthropic"]


@pytest.fixture(autouse=True)
def _keys(monkeypatch):
    for provider in PROVIDERS:
        monkeypatch.setenv(f"{provider.upper()}_API_KEY", KEY)


def model(server, provider="openai"):
    return {"model": f"{provider}/x", "base_url": server.url(provider)}


def command(server, provider="openai"):
    return ["eval", ENV, "--agent", "single-shot", "--model", f"{provider}/x", "--base-url", server.url(provider)]


def saved(folder):
    return "".join(path.read_text() for path in folder.iterdir())


@pytest.mark.parametrize("provider", PROVIDERS)
def test_faults_and_kills_end_in_the_clean_result(tmp_path, provider):
    with ScriptedServer(choice_by_image, key=KEY) as server:
        clean = evaluate("single-shot", ENV, episodes=120, out=tmp_path / "clean", **model(server, provider))
    assert (clean["usage"]["input_tokens"], clean["model_versions"]) == (120 * INPUT_TOKENS, {MODEL_VERSION: 120})
    faulty = Faulty(0.4)
    with ScriptedServer(faulty, key=KEY, keep_requests=False) as server:
        options = ["--episodes", 120, "--model-arg", "timeout=2", "--model-arg", "max_retries=1", "--concurrency", 32]
        arguments, python = [*command(server, provider), *options], warm.python(warm.CLIENTS)
        printed = finish_despite_kills(arguments, tmp_path / "run", 120, kills=2, killed_python=python)
    assert faulty.sent.keys() == faulty.faults.keys()
    outcomes = [[(line["index"], line["answer"]) for line in played(tmp_path / name)] for name in ("clean", "run")]
    assert outcomes[0] == outcomes[1]
    summary = Run(tmp_path / "run").stored_summary()
    assert (summary["episodes"], summary["accuracy"], summary["coverage"]) == (120, clean["accuracy"], 1)
    assert summary["service_failures"]["retried_requests"] > 0
    assert KEY not in printed + saved(tmp_path / "run")


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_bad_key_stops_the_run_at_once_and_is_not_shown(tmp_path, provider):
    with ScriptedServer(choice_by_image, key="another") as server:
        with pytest.raises(UserError, match="refused the key") as refusal:
            evaluate("single-shot", ENV, episodes=500, concurrency=4, out=tmp_path, **model(server, provider))
        assert server.count <= 4
    assert KEY not in str(refusal.value) + saved(tmp_path)
    assert evaluate("random", ENV, episodes=1, out=tmp_path)["episodes"] == 1


@pytest.mark.parametrize(
    "settings", [{"base_url": f"http://me:{KEY}x@127.0.0.1:9/v1"}, {"model_args": {"api_key": KEY + "x"}}]
)
def test_a_key_among_the_settings_is_refused_unquoted(tmp_path, settings):
    with pytest.raises(UserError, match="environment variables") as refusal:
        evaluate("single-shot", ENV, model="ollama/x", out=tmp_path / "run", **settings)
    assert KEY not in str(refusal.value)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_models_own_failures_score_zero_and_are_each_counted(provider):
    script = [Reply("No.", ending="refused")] * 3 + [Reply("<answer>1</answer> or", ending="cut_off")] * 2 + ["Hm."]
    with ScriptedServer(script) as server:
        settings = model(server, provider) | {"agent_args": {"retries": 0}}
        summary = evaluate("single-shot", ENV, episodes=6, concurrency=1, **settings)
    assert summary["unanswered"] == {"refusal": 3, "cut_off": 2, "unparseable": 1, "no_answer": 0}
    assert (summary["reward"], summary["format_failures"], summary["service_failures"]["failed_attempts"]) == (0, 6, 0)


def test_a_retried_answer_is_covered_but_not_at_the_first_try():
    with ScriptedServer(["Hm.", "<answer>1</answer>"]) as server:
        figures = evaluate("single-shot", ENV, episodes=4, concurrency=1, **model(server))["figures"]
    assert (figures["coverage"]["value"], figures["first_try_coverage"]["value"]) == (1, 0.75)


def test_a_failing_service_holds_up_only_its_own_cells(tmp_path, capsys):
    def script(request):
        return Status(500, f"down for {KEY}") if request.body["model"] == "down" else choice_by_image(request)

    with ScriptedServer(script) as server:
        common = {"agent": "single-shot", "env": ENV, "episodes": 8, "model_args": {"max_retries": 0}}
        cells = [
            EvalOptions(model=f"openai/{name}", base_url=server.openai_url, out=tmp_path / name, **common)
            for name in ("down", "up")
        ]
        assert console.run_study(cells, dry_run=False) == 1
    printed = "".join(capsys.readouterr())
    assert [count_lines(cell.out) for cell in cells] == [0, 8]
    assert all(words in printed for words in ("keeps failing", "not measured", "UNFINISHED"))
    assert KEY not in printed + saved(tmp_path / "down")


def test_ctrl_c_stops_calls_that_hang(tmp_path):
    with (
        ScriptedServer(["<answer>1</answer>"] * 5 + [HANG]) as server,
        start(*command(server), "--out", tmp_path) as process,
    ):
        wait_until(lambda: count_lines(tmp_path) == 5 and server.count == 21, process)
        process.press_ctrl_c()
        printed = process.communicate()[0]
    assert (process.returncode, printed.count("\n"), len(lines(tmp_path))) == (130, 1, 5)
    assert console.GO_ON in printed


def test_a_server_that_falls_silent_stops_the_run_and_lowers_no_score(tmp_path):
    with ScriptedServer(["<answer>1</answer>"] * 10 + [""]) as server, pytest.raises(ServiceError, match="empty"):
        evaluate("single-shot", ENV, episodes=40, concurrency=1, out=tmp_path, **model(server))
    assert count_lines(tmp_path) == 10


def test_a_budget_holds_where_the_server_reports_no_usage(tmp_path):
    with ScriptedServer([Reply("<answer>1</answer>", input_tokens=None)]) as server:
        summary = evaluate("single-shot", ENV, episodes=100, budget=10_000, out=tmp_path, **model(server))
    assert 2 < summary["episodes"] < 20
    assert "tokens are estimated" in saved(tmp_path)


def test_a_token_in_the_servers_path_reaches_no_file(tmp_path):
    with ScriptedServer(choice_by_image) as server:
        url = f"{server.anthropic_url}/gw-8Hq2Lm5Zx7Vb1Nc4/v1"
        evaluate("single-shot", ENV, episodes=2, out=tmp_path, model="openai/x", base_url=url)
    assert "8Hq2Lm5Zx7Vb1Nc4" not in saved(tmp_path)
