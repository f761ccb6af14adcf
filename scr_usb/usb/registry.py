"""What USB's registry says of an algorithm: its class, its settings and the views that it takes."""

from collections.abc import Mapping
from inspect import signature
from typing import Annotated, Any

from pydantic import AfterValidator, create_model
from semilearn.algorithms.utils import SSL_Argument, str2bool
from semilearn.core.utils import ALGORITHMS

import scr_usb.usb.algorithms  # noqa: F401
from scr_usb import config, linear
from scr_usb.config import Config
from scr_usb.errors import ScrError, unknown

NEED_CUDA = frozenset({"comatch", "crmatch", "dash", "simmatch", "vat"})
"""These call CUDA in their own code."""
_STEPS_OF_USB_DEFAULTS = 100_000
_FOR_TEXT = {"mixup_manifold": True, "rot_loss_ratio": 0.0, "vat_embed": True}
"""Token ids cannot be mixed, rotated or nudged, as USB's defaults would have them."""


def algorithm_class(name: str) -> Any:
    """The linear baselines are not USB's, but take the same inputs and keys as `supervised`."""
    if name in linear.MODELS:
        return ALGORITHMS["supervised"]
    if name not in ALGORITHMS:
        raise ScrError(unknown("algorithm", name, [*ALGORITHMS.keys(), *linear.MODELS]))
    return ALGORITHMS[name]


def inputs(name: str) -> list[str]:
    """The batch keys that `train_step` requires."""
    parameters = signature(algorithm_class(name).train_step).parameters
    return [key for key, p in parameters.items() if key != "self" and p.default is p.empty]


def takes_strong_view(name: str) -> bool:
    return any(key.startswith("x_ulb_s") for key in inputs(name))


def own_keys(name: str) -> dict[str, SSL_Argument]:
    arguments = algorithm_class(name).get_argument()
    return {argument.name.removeprefix("--"): argument for argument in arguments}


def _annotation(argument: SSL_Argument) -> Any:
    """From argparse's idea of a type, which may be any function, to pydantic's."""
    if isinstance(argument.type, type):
        return argument.type
    if argument.type is str2bool:
        return bool
    return Annotated[type(argument.default), AfterValidator(argument.type)]


def resolve(settings: Mapping[str, Any]) -> Config:
    """Check `settings` against our keys and the algorithm's, and fill in the defaults."""
    name = str(settings.get("algorithm", Config.model_fields["algorithm"].default))
    own = own_keys(name)
    settings = {**getattr(algorithm_class(name), "defaults", {}), **settings}
    fields: dict[str, Any] = {key: (_annotation(own[key]), own[key].default) for key in own}
    resolved = config.validate(create_model("Config", __base__=Config, **fields), settings)
    if resolved.average_last and resolved.ema_m:
        raise ScrError("average_last and ema_m are two kinds of average. Set one of them to 0.")
    derived: dict[str, Any] = {}
    if "ema_p" in own and "ema_p" not in settings:
        # Keep the average's memory the same share of the run, or it never leaves its start.
        shorter = max(1, _STEPS_OF_USB_DEFAULTS / resolved.num_train_iter)
        derived["ema_p"] = round(max(0.9, 1 - (1 - own["ema_p"].default) * shorter), 6)
    derived |= {k: v for k, v in _FOR_TEXT.items() if k in own and k not in settings}
    if "vat_embed" in own:
        # VAT nudges padded embeddings by 1e-6, which bf16 cannot hold.
        derived |= {"fast_path": False, "precision": "fp32"}
    return resolved.model_copy(update=derived)
