"""The keys of a pretraining config. The defaults are the paper's."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from scr_usb.config import CharLstmSettings
from scr_usb.config.base import Keys, Names
from scr_usb.storage.files import default_data_dir


class PretrainSettings(Keys):
    objective: Literal["dialog", "language", "autoencoder", "emoticon"] = "dialog"
    """Predict the reply from its message, from nothing or from itself, or a text's emoticon."""
    pairs: Names = Field(["dialog"], min_length=1)
    """Files of pairs, or folders of such files, with commas between. Also sought in `data_dir`."""
    data_dir: Path = Field(default_factory=default_data_dir)
    """Where `pairs` is looked up if it is not in the working folder."""
    message_column: str = "message"
    """By name, or by number from 1."""
    reply_column: str = "reply"
    """By name, or by number from 1."""
    sheet: str | None = None
    """Of a workbook that has several."""
    encoding: str | None = None
    """Of files that are not in UTF-8, such as `cp932`."""
    emoji_first: bool = False
    """Start each reply with its `reply_emoji`, which only the message can then foretell."""
    max_replies: int | None = Field(None, ge=1)
    """Keep the first so many replies to one message."""
    max_examples: int | None = Field(None, ge=1)
    """Train on a random sample of this size."""
    num_validation: int = Field(10_000, ge=1)
    """Examples set aside, with all others that share their message. At most a tenth."""
    max_length: int = Field(160, ge=8)
    """Characters a text; the rest is cut."""
    pooling: Literal["last", "max", "mean"] = "last"
    """What the emoticon objective classifies, as in fine-tuning."""
    epochs: int = Field(5, ge=1)
    """Passes over the examples."""
    max_steps: int | None = Field(None, ge=1)
    """Stop sooner than that."""
    evaluations_an_epoch: int = Field(10, ge=1)
    """Each also writes the resume checkpoint."""
    batch_size: int = Field(64, ge=1)
    """Examples a step."""
    optim: Literal["Adadelta", "AdamW"] = "Adadelta"
    """Adadelta's rate is constant. AdamW's warms up, and then falls to 0 along a cosine."""
    lr: float = Field(1.0, gt=0)
    """The highest learning rate."""
    clip_grad: float = Field(0.0, ge=0)
    """The largest gradient norm; 0 is no limit."""
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    """`auto` is bf16 where the hardware has it."""
    gpu: int | None = Field(None, ge=-1)
    """Which GPU to use, if there is any. By default, the first; -1 is the CPU."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Picks the first weights and the batches."""
    save_dir: Path = Path("saved_models")
    """The run folder is `save_dir/save_name`."""
    save_name: str | None = Field(None, min_length=1)
    """By default, the objective."""

    lstm: CharLstmSettings = CharLstmSettings()
