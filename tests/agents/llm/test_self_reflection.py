import pytest
from chatting import answer, play

from avr_agents.backends import Reply
from avr_agents.llm.self_reflection import read_rating


def rated(*pairs):
    return [text for choice, rating in pairs for text in (answer(choice), f"Row 2 is off. <score>{rating}</score>")]


@pytest.mark.parametrize(("rating", "choice", "calls"), [(8, 1, 2), (7.9, 2, 4)])
def test_a_rating_of_exactly_the_threshold_is_enough(model, rating, choice, calls):
    model.says(*rated((1, rating), (2, 9)))
    played = play("self-reflection")
    assert (played.episode.answer.choice, played.usage.calls) == (choice, calls)


@pytest.mark.parametrize(("ratings", "choice"), [((3, 7, 5), 2), ((6, 2, 6), 3), ((0, 0, "?"), 2)])
def test_after_three_tries_the_best_rated_is_submitted(model, ratings, choice):
    model.says(*rated(*zip((1, 2, 3), ratings), (4, 10)))
    played = play("self-reflection")
    assert played.episode.answer.choice == choice
    assert played.purposes == ["answer", "rating", "revisit", "rating", "revisit", "rating"]


def test_a_model_that_gives_no_rating_is_counted_and_not_asked_again(model):
    model.says(answer(4), "Looks fine to me.", answer(5))
    played = play("self-reflection")
    assert (played.episode.answer.choice, played.usage.calls, played.usage.unreadable_ratings) == (4, 2, 1)


def test_a_revisit_holds_the_answer_and_its_review(model):
    model.says(Reply(answer(1), native={"id": "a"}), *rated((1, 2), (2, 9))[1:])
    play("self-reflection")
    rating, revisit = model.chats[1:3]
    assert (rating.tools, revisit.natives) == ((), (None,))
    assert revisit.turns[-1].reply == answer(1)
    assert "Row 2 is off." in revisit.turns[-1].text


def test_threshold_and_tries_are_settings(model):
    model.says(*rated((1, 9), (2, 9), (3, 10)))
    played = play("self-reflection", agent_args={"threshold": 10, "tries": 2})
    assert (played.episode.answer.choice, played.usage.calls) == (2, 4)


def test_a_failed_revisit_leaves_the_earlier_draft(model):
    model.says(*rated((1, 2)), "I give up.")
    assert play("self-reflection").episode.answer.choice == 1


@pytest.mark.parametrize(
    ("text", "rating"),
    [
        ("Panel 3 has size 0.9. <score>10</score>", 10),
        ("<score>4</score> On reflection: <score> 6.5 </score>", 6.5),
        ("I would give it 7/10.", 7),
        ("About 9 out of 10", 9),
        ("**Score:** 8.", 8),
        ("8", 8),
        ("I'd rate this **9** out of 10.", 9),
        ("I'd rate it a 7, since row 2 is unclear.", 7),
        ("I give my answer an eight.", 8),
        ("Nine out of ten", 9),
        ("Rating (0-10): 6", 6),
        ("My confidence level is 7 - the size may be off.", 7),
        ('{"score": 9}', 9),
        ("Rating: [[8]]", 8),
        ("<score>**9**/10</score>", 9),
        ("All rules hold.\n\n$\\boxed{10}$", 10),
        ("At first 9/10, but row 2 is off. Final score: 4", 4),
        ("The rule holds in 9 out of 10 panels.", None),
        ("<score>4/5</score>", None),
        ("Score: 4 out of 5", None),
        ("Confidence: 5%", None),
        ("<score>7-8</score>", None),
        ("I'd say 7 or 8 out of 10.", None),
        ("The rules give it 3 objects.", None),
        ("<think><score>9</score></think>Hard to say.", None),
        ("Panel 9 should have color 8", None),
        ("<score>85</score>", None),
        ("<score>10.5</score>", None),
        ("Confidence: 90/100", None),
    ],
)
def test_reading_a_rating(text, rating):
    assert read_rating(Reply(text)) == rating
    assert read_rating(Reply(text, "cut_off")) is None
