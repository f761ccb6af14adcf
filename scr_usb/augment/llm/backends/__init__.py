"""Back ends. Each is imported only when chosen, because each brings a heavy library."""

from importlib.util import find_spec
from pkgutil import resolve_name

from scr_usb.augment.llm.backends.base import Backend
from scr_usb.augment.llm.prompt import Prompt
from scr_usb.config.rewriting import RewriteSettings

BACKENDS = {
    "local": "local:LocalBackend",
    "server": "server:ServerBackend",
    "vllm": "vllm:VllmBackend",
    "translator": "translator:TranslatorBackend",
}


def choose(settings: RewriteSettings, prompt: Prompt | None) -> str:
    if prompt is None:
        return "translator"
    if settings.llm_server:
        return "server"
    if settings.llm_backend != "auto":
        return settings.llm_backend
    import torch

    return "vllm" if find_spec("vllm") and torch.cuda.is_available() else "local"


def start(settings: RewriteSettings, prompt: Prompt | None) -> Backend:
    return resolve_name(f"{__name__}.{BACKENDS[choose(settings, prompt)]}")(settings, prompt)
