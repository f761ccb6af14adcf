import pytest

from scr_usb.augment.llm import facts
from scr_usb.augment.llm.backends.base import Request
from scr_usb.augment.llm.engine import Rewriter
from scr_usb.augment.llm.settings import RewriteSettings

T5 = "google/flan-t5-small"
TEXTS = ["The company opened a new office in Berlin.", "The food was very good and cheap."]


@pytest.mark.parametrize("translator", [T5, f"{T5}, {T5}"])
def test_a_round_trip_comes_back_in_english(translator):
    with Rewriter("back_translation", RewriteSettings(translator=translator)) as rewriter:
        for verdicts in rewriter.rewrite(TEXTS):
            assert max(facts.overlap(verdicts.text, r.rewrite) for r in verdicts.replies) > 0.35
        assert any(verdicts.kept for verdicts in rewriter.rewrite(TEXTS))
        [[(_, [cut])]] = rewriter.start().generate([Request(TEXTS[0], 1, 0, max_tokens=3)])
        assert not cut.finished
