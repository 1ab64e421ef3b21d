"""Only wording that is known to be harmless may stand around an answer. The replies are model-written."""

import pytest

from avr_gym.families.raven.answers import ChoiceAnswer
from avr_gym.replies import SUBMIT, Call, Parser

parse = Parser(ChoiceAnswer, ["zoom"]).parse

HARMLESS = [
    "Looking at the third row, the answer is 3.",
    "Taking all of this together, the answer is 3.",
    "With shape and size fixed, the correct option is 3.",
    "The only candidate with a light triangle is the third, so I choose 3.",
    "I choose 3 because it completes the row.",
    "**Answer: 3**\n\n**Why:** it is the only triangle with the right shade.",
    "Answer: 3\n\n- Shape: triangle\n- Size: 0.6\n- Shade: light",
    '{"choice": 3}\n\nOption 3 continues the progression.',
    '{"choice": 3}\nThis is a light triangle of medium size.',
    "The answer is 3. It has the same shape as the rest of the row.",
    "Which panel fits? The answer is 3.",
    "So, is it 5? No. Final answer: 3",
    "Let me work through it.\n\nRow 1: squares.\nRow 3: triangles.\n\nThe answer is **Option 3**.",
    "That leaves \\boxed{3}.",
    "The panel that completes the matrix is \\boxed{3}.",
    'I submit {"choice": 3}',
    "<answer>3</answer>\n\nGood luck!",
    "<answer>3</answer>\nOptions 1, 2 and 4 have the wrong shape.",
    "<think>5?</think>\n\nThe answer is 3.<|im_end|>",
    "Choice 3 is correct.",
    "In conclusion, the correct answer is 3.",
    "By elimination, the answer is 3.",
    "Clearly, the answer is 3.",
    "Answer: 3 ✅",
    "Answer: 3\nThe number of sides goes from 5 to 4 to 3 across each row.",
    "The answer is 3.\n\nHere's why:\n1. Each row has one shape.\n2. The shade gets lighter.",
    "Okay, the answer is 3.",
    "Final answer: **3**\n\nThis option satisfies all three rules.",
    "所以，正确答案是3。",
    "The correct answer is **3**, which continues the pattern.",
    "Rows agree.\nANSWER: 3",
    "To complete the pattern, the answer is 3.",
    "<answer>3 - light triangle</answer>",
    "My choice is 3.",
    "Option 3 is the correct answer.",
    "The best match is panel 3.",
    "Answer: 5\nHmm, let me recheck. The shade is off.\nAnswer: 3",
]

NOT_KNOWN_TO_BE_HARMLESS = [
    "Answer: 5\nThe last column disagrees.",
    "Answer: 5\nThe shade rules this out.",
    "The answer is 5. The size kills that idea.",
    "The answer is 5. Row two says otherwise.",
    "Answer: 5\nAll of the above is nonsense.",
    "Answer: 5\nThe third panel is the true match.",
    "Answer: 5\nPanel 3 matches the row.",
    "Answer: 5\nIt only fits the shape.",
    "Answer: 5\nThe others deserve a look first.",
    "Answer: 5\nChecking the columns now.",
    "Answer: 5\nVerifying: row 1 has sizes 2, 3, 4 and row 2 has",
    "\\boxed{5}\nThe count is settled. The shape remains open.",
    "The answer is 5 because I rushed; scrap it.",
    "The answer is 5. Scrap the square.",
    "Answer: 5\nBzzt.",
    "Answer: 5\nIt matches nothing in the row.",
    "The answer is 5. It fits poorly.",
    "<answer>5</answer>\nOn balance the triangle wins.",
    '<answer>5</answer>\nCancel. Use {"choice": 3}',
    "<answer>5</answer>\nHope that is wrong.",
    "So under XOR, the answer is 5.",
    "Going by size, the answer is 5.",
    "Looking only at row one, the answer is 5.",
    "Based on shape only, the answer is 5.",
    "Case 1: the answer is 5.",
    "Sub-question 1 (number of sides)\nAnswer: 5",
    "Q: Which row is darkest?\nAnswer: 2",
    "So how many dots are there? So the answer is 4.",
    "At a glance the answer is 5.",
    "My gut says the answer is 5.",
    "Ignoring colour, the answer is 5.",
    "To eliminate, I pick 4.",
    "I pick 4. Its shape is a square.",
    "So the number of sides is \\boxed{5}.",
    "Thus the count in row two is \\boxed{4}",
    'The first one to discard is {"choice": 5}',
    "So the worst option is \\boxed{8}.",
    'Here is one that fails: {"choice": 5}',
    'The following option can be dropped: {"choice": 5}',
    "Imagine the sizes add. Then the answer is 5.",
    "Suppose the rule is XOR.\nThen the answer is 5.",
    "Neither option 3 nor option 5 is correct.",
    "I wonder whether option 5 is correct.",
    "Let me check that option 5 is correct.",
    "How many objects are in row two? The answer is 4.",
    "The answer is 5. That clashes with the last column.",
    'I was about to answer {"choice": 5}.',
    "In the top row, the answer is 2.",
    "The second best is \\boxed{5}",
    "The missing count is \\boxed{2}",
    "Answer: 5\nIt matches the shape only.",
]


@pytest.mark.parametrize("reply", HARMLESS, ids=ascii)
def test_harmless_wording_leaves_the_answer(reply):
    assert parse(reply).call == Call(SUBMIT, {"choice": 3})


@pytest.mark.parametrize("reply", NOT_KNOWN_TO_BE_HARMLESS, ids=ascii)
def test_other_wording_asks_again(reply):
    assert parse(reply).call is None


@pytest.mark.parametrize("answer", ["Answer: 3", "<answer>3</answer>", '{"choice": 3}', "\\boxed{3}"])
def test_a_word_that_no_list_has_stops_every_form(answer):
    assert parse(f"{answer}\nThe row repeats.").call == Call(SUBMIT, {"choice": 3})
    assert parse(f"{answer}\nThe row frobnicates.").call is None


@pytest.mark.parametrize(
    ("after", "stands"),
    [
        ("This is my best guess.", True),
        ("I could not verify every example, so this is my best guess.", True),
        ("Note: I was unable to find a complete rule. It is only a best guess", True),
        ("The largest object slides down, and each hole is mirrored at the crease.", True),
        ("This is my best guess. No, it is wrong.", False),
        ("I thought this is my best guess.", False),
        ("That is my best guess for row 1.", False),
        ("Option 4 looks better, so it is my best guess.", False),
    ],
)
def test_a_guess_that_the_model_stands_by_is_its_answer(after, stands):
    assert (parse(f"<answer>3</answer>\n{after}").call is not None) == stands
