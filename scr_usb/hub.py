"""Loading of Hugging Face models and tokenizers, with errors that a user can act on."""

from typing import Any

from safetensors import SafetensorError

from scr_usb.errors import ScrError, first_line


def load(auto_class: Any, name: str, **options: Any) -> Any:
    """`from_pretrained`, which never runs code from the model's repository."""
    try:
        return auto_class.from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError, SafetensorError) as error:
        raise ScrError(
            f"Cannot load the model '{name}': {first_line(error)}. Check the name and the "
            "connection, run `hf auth login` if the model is gated, or name a local folder."
        ) from error


def load_weights(auto_class: Any, name: str, **options: Any) -> Any:
    """As `load`, from safetensors alone: the other format is a pickle."""
    return load(auto_class, name, use_safetensors=True, **options)
