"""Back ends. Each is imported only when chosen, because each brings a heavy library."""

from importlib.util import find_spec
from pkgutil import resolve_name

from scr_usb.augment.llm.backends.base import Backend
from scr_usb.augment.llm.prompt import Prompt
from scr_usb.config.rewriting import RewriteSettings
from scr_usb.errors import ScrError, unknown

BACKENDS = {
    "local": "local:LocalBackend",
    "server": "server:ServerBackend",
    "vllm": "vllm:VllmBackend",
    "translator": "translator:TranslatorBackend",
}


def check(settings: RewriteSettings) -> None:
    known = ["auto", *(BACKENDS.keys() - {"server", "translator"})]  # Other keys choose those.
    if settings.llm_backend not in known:
        raise ScrError(unknown("llm_backend", settings.llm_backend, known))


def choose(settings: RewriteSettings, prompt: Prompt | None, gpu: int | None = None) -> str:
    if prompt is None:
        return "translator"
    if settings.llm_server:
        return "server"
    if settings.llm_backend != "auto":
        return settings.llm_backend
    from scr_usb.compute.device import Device

    return "vllm" if find_spec("vllm") and Device.choose(gpu).is_cuda else "local"


def start(settings: RewriteSettings, prompt: Prompt | None, gpu: int | None) -> Backend:
    home = BACKENDS[choose(settings, prompt, gpu)]
    return resolve_name(f"{__package__}.{home}")(settings, prompt, gpu)
