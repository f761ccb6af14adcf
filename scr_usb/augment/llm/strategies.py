"""The ways to have a model rewrite a text."""

from dataclasses import dataclass
from pathlib import Path

from scr_usb.augment.llm.filters import Rules
from scr_usb.augment.llm.prompt import SHIPPED
from scr_usb.config.registry import Registry
from scr_usb.config.rewriting import RewriteSettings


@dataclass(frozen=True)
class Strategy:
    prompt: Path | None
    """None for back-translation, which takes a translator and no prompt."""
    rules: Rules


STRATEGIES = Registry(
    "strategy",
    {
        "ce": Strategy(SHIPPED / "ce.txt", Rules(max_overlap=0.9)),
        "ee": Strategy(SHIPPED / "ee.txt", Rules(keep_names=True)),
        "back_translation": Strategy(None, Rules()),
    },
)


def unused_rewrite_keys(strategy: str, settings: RewriteSettings) -> dict[str, str]:
    """The keys that have no effect on this way of rewriting, each with the reason."""
    of_a_server = ("llm_concurrency", "llm_timeout")
    if STRATEGIES[strategy].prompt is None:
        of_a_chat_model = ("llm", "prompt", "llm_backend", "llm_server", *of_a_server)
        return dict.fromkeys(of_a_chat_model, f"the strong view is {strategy}, and not ce or ee")
    unused = dict.fromkeys(["translator", "pivot_language"], f"the strong view is {strategy}")
    if settings.llm_server:
        return unused | dict.fromkeys(["llm_backend", "llm_int8"], "llm_server runs the model")
    return unused | dict.fromkeys(of_a_server, "no llm_server is named")
