import pytest

from avr_agents import evaluate
from avr_agents.evaluation.plan import EvalOptions, EvalPlan
from avr_agents.runs.redaction import Redactor, public
from avr_gym import UserError


def run(out, episodes, **agent_args):
    def agent(obs, **_):
        return "1"

    return evaluate(agent, "RavenFairChoice-v0", episodes=episodes, agent_args=agent_args, out=out)


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("sort_key", 3, 99),
        ("key", "size", "color"),
        ("eos_token", "</s>", "<|im_end|>"),
        ("secret_layers", 1, 2),
        ("query", {"top": 1}, {"top": 2}),
        ("url", "http://127.0.0.1/?model=a", "http://127.0.0.1/?model=b"),
        ("url", "http://127.0.0.1/a/v1", "http://127.0.0.1/b/v1"),
    ],
)
def test_a_setting_that_is_named_like_a_secret_still_makes_another_run(tmp_path, name, first, second):
    run(tmp_path, 1, **{name: first})
    assert run(tmp_path, 2, **{name: first})["episodes"] == 2
    with pytest.raises(UserError, match=f"{name}.* was"):
        run(tmp_path, 3, **{name: second})


@pytest.mark.parametrize("name", ["api_key", "hf_token", "password", "token", "my_key", "gateway_token"])
def test_no_secret_reaches_a_file(tmp_path, name):
    run(tmp_path, 1, **{name: "hunter-2222"}, url="http://127.0.0.1/hunter/v1?sig=hunter")
    assert not [path for path in tmp_path.iterdir() if "hunter" in path.read_text()]


def test_a_run_goes_on_under_a_new_key(tmp_path):
    for episodes in (1, 2):
        secret = f"sk-000000000{episodes}"
        given = {"api_key": secret, "headers": {"Authorization": secret}, "url": f"http://127.0.0.1/?key={secret}"}
        assert run(tmp_path, episodes, **given)["episodes"] == episodes
        assert public(public(given | {"my_key": secret})) == public(given | {"my_key": secret})


def test_a_token_in_the_path_of_an_address_is_neither_stored_nor_shown():
    url = "http://127.0.0.1:1/tok-12345678/v1"
    request = EvalOptions(agent="single-shot", env="RavenFair-v0", model="openai/a", base_url=url)
    assert "12345678" not in str(EvalPlan(request).settings) + Redactor(request.model_settings()).text(f"{url} is down")
