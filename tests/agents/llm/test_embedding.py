import pytest
from chatting import answer, play


def pointing(x, y, choice):
    return f"[{x}, {y}] {answer(choice)}"


@pytest.mark.parametrize(("second", "calls"), [((4, 3), 2), ((4, 3.001), 3)])
def test_a_cosine_of_exactly_the_threshold_is_enough(model, compass, second, calls):
    model.says(pointing(1, 0, 1), pointing(*second, 2), pointing(1, 0, 3))
    assert play("embedding").usage.calls == calls
    assert model.most_at_once == 2
    assert all(chat.varied and len(chat.turns) == 1 for chat in model.chats)


def test_of_two_like_replies_the_first_is_submitted(model, compass):
    model.says(pointing(1, 0, 1), pointing(9, 1, 2))
    played = play("embedding")
    assert played.episode.answer.choice == 1
    assert played.usage.exchanges[-1]["purpose"] == "answer (similarity 0.994)"


def test_the_third_reply_may_agree_with_either(model, compass):
    model.says(pointing(1, 0, 1), pointing(0, 1, 2), pointing(-1, 9, 3), pointing(1, 0, 4))
    played = play("embedding", agent_args={"tries": 5})
    assert (played.usage.calls, played.episode.answer.choice) == (3, 2)


def test_out_of_tries_the_most_central_reply_is_submitted(model, compass):
    model.says(pointing(1, 0, 1), pointing(0, 1, 2), pointing(1, 1, 3))
    played = play("embedding")
    assert (played.usage.calls, played.episode.answer.choice) == (3, 3)


def test_the_threshold_is_a_setting(model, compass):
    model.says(pointing(1, 0, 1), pointing(1, 1, 2))
    assert play("embedding", agent_args={"threshold": 0.7}).usage.calls == 2


def test_like_refusals_are_no_agreement(model, compass):
    model.says("I cannot.", "I cannot.", pointing(1, 0, 6))
    assert play("embedding", agent_args={"retries": 0}).episode.answer.choice == 6


@pytest.mark.extras
@pytest.mark.parametrize(
    ("second", "calls"),
    [
        ("Along every row the shapes get one size larger, so the biggest square is missing.", 2),
        ("My grandmother bakes rye bread on Sundays, and the kitchen smells of caraway.", 3),
    ],
)
@pytest.mark.xdist_group("torch")
def test_minilm_tells_a_paraphrase_from_another_subject(model, second, calls):
    pytest.importorskip("sentence_transformers")
    first = "The shapes grow by one size along each row, so the missing one is the largest square."
    model.says(f"{first} {answer(1)}", f"{second} {answer(1)}")
    assert play("embedding").usage.calls == calls
