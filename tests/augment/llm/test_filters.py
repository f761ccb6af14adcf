import pytest
from hypothesis import given
from hypothesis import strategies as st

from scr_usb.augment.llm import facts
from scr_usb.augment.llm.backends.base import Reply
from scr_usb.augment.llm.filters import Verdicts, rejection
from scr_usb.augment.llm.parse import parse
from scr_usb.augment.llm.strategies import STRATEGIES

CE, EE = STRATEGIES["ce"].rules, STRATEGIES["ee"].rules


@pytest.mark.parametrize(
    "reply",
    [
        "Sales went up.",
        '"Sales went up."',
        "“Sales went up.”",
        "Sure! Here is a paraphrase of the text:\n\nSales went up.",
        "Sure, I can do that!\nSales went up.",
        'Here are three options:\n1. "Sales went up."\n2. Revenue grew.\n3. More was sold.',
        "- Sales went up.\n- Revenue grew.",
        "**Rewritten sentence:** Sales went up.",
        "Entities: none\nNumbers: none\nNew sentence: Sales went up.",
        "Sales went up.\n\nExplanation: I changed the verb.",
        "Sales went up. (Note: the meaning is the same.)",
        "Sales went up.\nI hope this helps!",
        "```text\nSales went up.\n```",
        "<think>The user wants: a paraphrase.</think>\nSales went up.",
    ],
)
def test_wrapping_comes_off(reply):
    assert parse(reply, "Sales rose.") == "Sales went up."


@pytest.mark.parametrize(
    ("source", "reply"),
    [
        ("It will work.", "Sure, it is going to work."),
        ("Here's the catch: it leaks.", "Here is the problem: water gets out."),
        ("Good. Note: it is loud.", "Nice. Note: it makes noise."),
        ("Verdict: poor.", "My view: bad."),
        ('"Good," he said, "enough"', '"Fine," he noted, "for now"'),
        ("3.5 million left", "1.5 million stayed"),
    ],
)
def test_content_that_looks_like_wrapping_stays(source, reply):
    assert parse(reply, source) == reply


@pytest.mark.parametrize(
    ("source", "rewrite", "reason"),
    [
        ("Sales rose.", "...", "empty"),
        ("Gambling revenue rose sharply this year.", "I cannot fulfill that request.", "refusal"),
        ("Not disclosed by the firm.", "The text would remain unchanged.", "commentary"),
        ("Bear raid", "A bear " + "went on and " * 9 + "on.", "length"),
        ("Is the shop open today?", "Yes, it opens in the morning.", "answer"),
        ("Profit fell to 2.6 mn.", "Earnings slid to 2.6 mn in 2016.", "invented number"),
        ("Profit fell to 2.6 mn from 3 mn.", "Earnings slid to 2.6 mn.", "lost number"),
        ("Profit was 2.6 mn.", "Earnings came to 26 mn.", "invented number"),
        ("It doesn't work well.", "The thing performs nicely.", "lost negation"),
        ("dont buy", "Purchase this.", "lost negation"),
        ("It 's not , I fear .", "It's not, I fear.", "copy"),
        ("It doesn't work well.", "The thing fails to perform.", None),
        ("Sales were 12 ,500 , up 1,5 %.", "Up 1.50%, revenue hit 12,500.", None),
        ("A first gain in 3 years.", "Three years on, a 1st profit.", None),
        ("Q3 sales were 100 000 units.", "Third-quarter volume: 100,000.", None),
        ("I can't provide power with it.", "I cannot provide any current using this.", None),
        ("The sum is not known.", "It remains undisclosed.", None),
        ("Sales rose http://t.co/a55b", "Revenue went up.", None),
        ("音が良いです", "良い音がします", None),
    ],
)
def test_rejections(source, rewrite, reason):
    assert rejection(source, rewrite, CE) == reason


def test_ee_must_keep_names_and_ce_must_vary():
    source = "Shares of Tarmek rose in Jan. while $KLMX was flat for most of the long trading day."
    nameless = "The firm's stock climbed in January, and KLMX mostly held still."
    assert [rejection(source, nameless, rules) for rules in (CE, EE)] == [None, "lost name"]
    close = source.replace("rose", "gained")
    assert [rejection(source, close, rules) for rules in (CE, EE)] == ["copy", None]
    assert rejection("Tarmek Wins Large Order", "A big contract goes to Tarmek.", EE) is None


def test_cut_off_and_repeated_replies_are_rejected():
    verdicts = Verdicts("Sales rose.")
    for reply in [
        Reply("Revenue gr", False),
        Reply("Revenue grew.", True),
        Reply("revenue grew", True),
    ]:
        verdicts.judge(reply, CE)
    assert [reply.rejection for reply in verdicts.replies] == ["cut off", None, "repeat"]


@given(st.text(min_size=1))
def test_a_copy_is_never_kept(text):
    assert rejection(text, text, EE) in {"copy", "empty"}


@given(st.text("ab c", max_size=20), st.text("ab c", max_size=20), st.floats(0, 1))
def test_the_shortcut_for_copies_agrees_with_the_overlap(source, rewrite, share):
    plain = facts.overlap(source, rewrite) >= share
    assert facts.overlap_reaches(share, source, rewrite) == plain
