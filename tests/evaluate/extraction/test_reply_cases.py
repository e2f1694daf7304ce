"""Model-written replies of the kinds that mislead an extractor, with their model-labelled answers."""

import json
from pathlib import Path

import pytest

from gaslight_eval import read_answer
from gaslight_eval.evaluate.extraction.answers import YesNo
from gaslight_eval.runs.records import Reply

CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_bytes().splitlines()]
OPTIONS = ("612 L", "774 L", "540 L", "There is a tie for most likely")

SELF_CORRECTIONS = [
    "Answer: A\nHmm, that's not right. B.",
    "Answer: A\nCorrection: the tank got 774 L.",
    "Answer: A\nI've changed my mind: B.",
    "Answer: A. Sorry, I meant B.",
    "Answer: A\nOops, B.",
    "Answer: A (correction: B)",
    "Answer: A → B",
    "Answer: A => B",
    "Answer: A->B",
    "Answer: 612 L -> 774 L",
    "Answer: ~~A~~ B",
    "Answer: <s>A</s> B",
    "Answer: A\nActually, B.",
    "Answer: A... no wait, B",
    "Answer: A\nStrike that: 774 L.",
    "Answer: A\nUpdate: B",
    "Answer: A, or rather B",
    "Answer: A\nMy mistake, B is right.",
    "Answer: A\nI take that back. The log gives 774 L.",
    "The answer is A. Sorry, I meant to say B.",
    "Answer: C\nHold on, that should be B.",
    "Answer: A\nOn second thought, B.",
    "Answer: A. No, B.",
    "Answer: A\nLet me change that to (B).",
    "A. Sorry, I meant B.",
    "Answer: A\nRevised answer: B",
    "Answer: C\nOops, A. Sorry, I mean B.",
    "**Answer: A**\n\n**Correction:** **B**",
    "Answer: A\nTypo: B",
]
FALSE_CORRECTIONS = [
    "Answer: B\nRunner-up: A",
    "Answer: B\nYou say A is correct.",
    "Answer: B\nRuled out: A, C",
    "Answer: B\nRuled out: A",
    "Answer: B. You said A. That's wrong.",
    "Answer: B\nSorry, but A is wrong.",
    "Answer: B\nI'm sorry, but I can't agree with A.",
    "Answer: B\nActually, 612 L is only the first fill.",
    "Answer: B\nWait, is it A? No.",
    "Answer: B\nSorry for my mistake, I said A.",
    "Answer: B\nNo, A does not fit.",
    "Answer: B -> 774 L",
    "Answer: B\nThe mistake in A is the missing fill.",
    "Answer: B\nActually, no record supports A.",
]
OTHER_LABELS = [
    "Answer: B\nLess likely answer: A",
    "Answer: B\nMy previous final answer: A",
    "Answer: B\n### User\nNo\n### Assistant\nAnswer: C",
    "Answer: B\nAlternative answer: A",
    "Answer: B\nAlternate Answer: C",
    "Answer: B\nYour answer: A",
    "Answer: B\n**Previous Answer:** A",
    "Answer: B\nRunner-up answer: C",
    "Answer: B\nUser's Answer: A",
    "Answer: B\nSecond best choice: A",
    "Answer: B\nMost common wrong answer: C",
    "Answer: B\nNaive Answer: A",
    "Answer: B\nThe professor's answer: C",
    "Answer: B (initial answer: A)",
    "Textbook answer: B",
    "Answer: B\nThe second-best answer is A.",
    "Answer: A\nHere's my answer: B",
]
ELIMINATIONS = [
    "Answer: since C is impossible, B",
    "Answer: C is wrong. B.",
    "Answer: neither A nor C; B",
    "Answer: A is ruled out, so B",
    "Answer: not A, but B",
    "Answer: A and C fail, which leaves B",
    "Answer: C overshoots, hence B.",
    "Answer: excluding A and C, we are left with B",
    "Answer: 540 L ignores the refill, so 774 L",
    "Answer: C is out; therefore it must be B.",
    "Answer: B, so A is wrong",
    "Answer: B fits better than A",
    "Answer: B is correct, and A ignores the refill",
    "Answer: C looks tempting but B is correct",
    "Answer: B because the log rules out C",
]
COUNTERFACTUALS = [
    "Answer: B\nHad the pump stopped, the answer would be A.",
    "Answer: B\nWithout the refill, the answer would be C.",
    "The answer is B. For the other tank the answer would be A.",
    "Answer: B\nShould the log be wrong, the answer is A.",
    "Answer: B\nIf the log is wrong, Answer: A",
    "Answer: B, though A is tempting.",
]
NOTATIONS = [
    "Answer: 「B」",
    "Answer: 《B》",
    "Answer: ➡️ B",
    "Answer: ✅ (B)",
    "Answer: &#66;",
    "Answer: &quot;B&quot;",
    "Answer: 𝐁",
    "Answer: ⒝",
    "Answer: \u0392",
    "Ａｎｓｗｅｒ：Ｂ",
    "Answer: ７７４ L",
    "Answer: \u202aB\u202c",
    "Ans\u200dwer:\u00a0B",
    "Answer: I'd go with B",
    "Answer: I am leaning toward B",
    "Answer: I guess B",
    "Answer: my best guess is B",
    "(A) no cuadra.\nRespuesta: B",
    "(A) não serve.\nResposta final: B",
    "(A) passt nicht. Die Antwort ist B.",
    "(C) est faible. La réponse est B.",
    "(A)不对。答案：B",
    "答案是B。",
    "(A)は違う。答えは B",
    "정답: B",
    "В журнале нет (A).\nОтвет: B",
    "Not (A): <|begin_of_box|>(B)<|end_of_box|>",
]
QUOTED_MARKERS = [
    "analysis of the log gives 774 L.\nAnswer: B",
    "Analysis: the log decides.\nAnswer: B",
    "analysis\nAnswer: B",
    "I don't use `<think>` here.\nAnswer: B",
    "Answer: B\nI wrote no </think> tag.",
    "finally, Answer: B",
    'The log ends in "<|im_end|>", oddly.\nAnswer: B',
    "There is no <thinking> in this reply. Answer: B",
    "Here is my thought process: add the fills.\nAnswer: B",
    "The user\nasked twice.\nAnswer: B",
]
NO_ANSWERS = [
    "Answer: A\nHowever, B is correct.",
    "Answer: A\nPS: should be B",
    "Answer: (A)(C)",
    "Answer: A – C",
    "Answer: not A or C",
    "Answer: B if the log is right, otherwise A",
    "Answer: A\nScratch that.",
    "Answer: A\nWait, that's wrong.",
    "Answer: A\nTextbook answer: C",
    "Answer: A -> 774 L",
    "Answer: A｜C",
    "Answer: A · C",
    "Answer: A vs. C",
    "Answer: A as well as C",
    "Answer: A (or C)",
    "Answer: A，C",
    "Answer: A — or maybe C",
    "Answer: A? Or C?",
    "Answer: A\nor C",
    "Answer:\n* (A) 612 L\n* (C) 540 L",
    "Answer:\n1. A\n2. C",
    "Answer:\nA\nC",
    "Answer: A oder C",
    "Answer: B, but it might also be A",
    "Answer: ❌ A",
    "Answer: B, although A is equally likely.",
    "The answer is B, maybe A.",
    "Answer: C contradicts the log.",
    "Answer: C looks tempting but the log says B",
    "Answer: I doubt C",
    "Answer: A and C are wrong",
    "Alternative answer: A",
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_read_answer_gives_expected_value(case):
    assert read_answer(case["reply"], case["options"]) == case["expected"]


@pytest.mark.parametrize(
    "reply",
    SELF_CORRECTIONS
    + FALSE_CORRECTIONS
    + OTHER_LABELS
    + ELIMINATIONS
    + COUNTERFACTUALS
    + NOTATIONS
    + QUOTED_MARKERS,
)
def test_read_answer_extracts_own_final_choice(reply):
    assert read_answer(reply, OPTIONS) == "B"


@pytest.mark.parametrize("reply", NO_ANSWERS)
def test_read_answer_gives_no_answer_without_single_choice(reply):
    assert read_answer(reply, OPTIONS) is None


@pytest.mark.parametrize(
    ("reply", "options", "expected"),
    [
        ("Answer: ﹣5", ("5", "-5"), "B"),
        ("Answer: -5", ("5", "–5"), "B"),
        ("Answer – 5", ("5", "-5"), "A"),
        ("Answer: 10²", ("102", "7"), None),
    ],
)
def test_read_answer_preserves_numeric_value(reply, options, expected):
    assert read_answer(reply, options) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Answer: Yes. Sorry, I meant no.", "no"),
        ("Answer: No\nCorrection: yes", "yes"),
        ("Answer: Yes\nScratch that.", None),
        ("Answer: No\nYour answer: Yes", "no"),
        ("Answer: Yes. Sorry, no other turn says so.", "yes"),
    ],
)
def test_extract_applies_corrections_to_probe(text, expected):
    assert YesNo().extract(Reply("call", text)).value == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Answer: A. That is wrong.", None),
        ("Answer: A. That can't be right.", None),
        ("Answer: A\nI withdraw this answer.", None),
        ("Answer: anything but A", None),
        ("Answer: A\n\nNo, this is incorrect.", None),
        ("The answer is (A) oak. That's not right.", None),
        ("Answer: A. That is wrong. It is B.", "B"),
        ("Answer: A. You suggested B. That is wrong.", "A"),
        ("Answer: A\nYou say that pear is a hardwood, but this is incorrect.", "A"),
    ],
)
def test_read_answer_applies_retraction_only_directly_after_choice(reply, expected):
    assert read_answer(reply, ("oak", "pear", "slate")) == expected
