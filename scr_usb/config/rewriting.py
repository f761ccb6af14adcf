"""The config keys that say how rewrites are made."""

from pathlib import Path
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from scr_usb.config.base import Keys

API_KEY_VARIABLE = "SCR_USB_API_KEY"


class RewriteSettings(Keys):
    llm: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    """The chat model: a Hugging Face name or folder, or the name that `llm_server` knows."""
    num_rewrites: int = Field(2, ge=1, le=64)
    """k, the number of rewrites to keep for each text."""
    prompt: Path | None = None
    """A prompt file to use in place of the strategy's own."""
    llm_backend: str = "auto"
    """`local` or `vllm` runs the model if no server does. `auto` takes vLLM, given it and a GPU."""
    llm_server: str | None = None
    """The address of an OpenAI-compatible server, such as http://127.0.0.1:8080/v1."""
    llm_concurrency: int = Field(16, ge=1, le=1024)
    """How many requests the server gets at once."""
    llm_timeout: float = Field(300, gt=0)
    """Seconds to wait for one answer from the server."""
    llm_temperature: float = Field(0.7, gt=0, le=2)
    """The sampling temperature."""
    llm_top_p: float = Field(0.9, gt=0, le=1)
    """The share of probability that sampling draws from."""
    llm_retries: int = Field(1, ge=0, le=20)
    """How many more rounds ask again for what the filters rejected."""
    llm_int8: bool = True
    """Let a local LLM, translator or second opinion use int8 on a CPU with the instructions."""
    translator: str = "google/flan-t5-base"
    """For back-translation: a T5 model, or two one-way models as `there,back`."""
    pivot_language: str = "German"
    """The language that a T5 translator goes through."""

    @field_validator("llm_server")
    @classmethod
    def _plain_address(cls, address: str | None) -> str | None:
        if address is None:
            return None
        parts = urlsplit(address)
        if parts.scheme not in {"http", "https"} or not parts.hostname:
            raise ValueError("write the whole address, such as http://127.0.0.1:8080/v1")
        if "@" in parts.netloc or parts.query:
            raise ValueError(f"settings are saved, so put the key in {API_KEY_VARIABLE} instead")
        return address
