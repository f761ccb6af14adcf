"""A run's settings: USB's flat YAML with USB's key names, and the SCR paper's defaults."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from scr_usb.config.base import Keys, Names
from scr_usb.config.rewriting import RewriteSettings
from scr_usb.storage.files import default_data_dir

ASK_FOR_REWRITES = ("llm", "llm_server", "prompt", "rewrites")


class CharLstmSettings(Keys):
    vocabulary_size: int = Field(4000, ge=8)
    """Of a new `char_lstm`: the commonest characters, and four special tokens."""
    embedding_size: int = Field(256, ge=1)
    """Of a new `char_lstm`."""
    hidden_size: int = Field(1024, ge=1)
    """Of a new `char_lstm`."""
    lowercase: bool = False
    """Whether a new `char_lstm` reads capitals as small letters."""


class Config(Keys):
    imports: Names = Field(default=[])
    """Modules or `.py` files that register your own algorithms, views, prompts and so on."""
    algorithm: str = "scr_ce"
    """One of ours, of USB's or of your own. `supervised` is labelled-only."""
    preset: Literal["paper", "tuned"] = "paper"
    """`paper` is the defaults listed here. `tuned` changes several of them, for any algorithm."""
    net: str = "bert_base_uncased"
    """`bert_base_uncased`, `bert_base_cased`, `char_lstm`, or a Hugging Face name or folder."""
    pretrain_path: Path | None = None
    """Start from this model, or from this run of `scr-usb pretrain`, in place of `net`'s own."""
    head: Literal["cls", "mean"] = "cls"
    """transformers' own head, or USB's for BERT: two linear layers on the mean of the states."""
    fresh_pooler: bool = False
    """Draw BERT's pooler afresh. Its pretrained one saturates, which slows the first steps."""
    probe_head: bool = False
    """Fit the last layer to the labels before training. It suits a sentence-embedding `net`."""
    frozen_share: float = Field(0.0, ge=0, lt=1)
    """Above 0, the embeddings and this share of the layers, from the bottom, are not trained."""
    pooling: Literal["last", "max", "mean"] = "last"
    """What a `char_lstm` classifies: its state after the text, or each unit's highest or mean."""
    max_length: int = Field(512, ge=8)
    """Tokens a text; the rest is cut. The net's own limit applies if it is lower."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Picks the labelled rows, the head's first weights, the batches and the dropout."""

    dataset: str = "fsa"
    """`fsa`, `amazon`, `sample`, or a folder of `data_dir` with `train` and `test` files."""
    data_dir: Path = Field(default_factory=default_data_dir)
    """Where corpora are looked up and downloaded: `$SCR_USB_DATA`, else `data` in the cache."""
    protocol: Literal["clean", "paper", "usb"] = "clean"
    """`clean` keeps one row a text. `paper` splits the raw rows. `usb` has USB's conditions."""
    num_labels: int = Field(600, ge=2)
    """Labelled training rows in all."""
    balanced: bool = True
    """Whether the classes share `num_labels` equally, or as a random draw has it."""
    num_validation: int = Field(300, ge=2)
    """Labelled rows set aside to choose the checkpoint, where the corpus has no such part."""
    num_classes: int | None = None
    """If given, it must agree with the corpus."""

    weak_aug: str = "synonym"
    """`synonym`, `noise` or `none`."""
    strong_aug: str | None = None
    """`ce`, `ee`, `back_translation`, `stored`, or a weak view. By default, the algorithm's."""
    rewrites: Path | None = None
    """A rewrites file to train from, in place of the LLM."""

    batch_size: int = Field(8, ge=1)
    """Labelled rows a step."""
    uratio: int = Field(1, ge=1)
    """Unlabelled rows for each labelled one."""
    ulb_loss_ratio: float = Field(1.0, ge=0)
    """The weight of the unlabelled terms."""
    pseudo_labels: Literal["current", "average"] = "current"
    """Whether the net labels the weak view as it is, with dropout, or as `ema_m` averages it."""
    ulb_delay: float = Field(0.0, ge=0, lt=1)
    """With `pseudo_labels: average`, the first share of the steps, which see the labels alone."""
    logit_adjustment: bool = False
    """Adjust the labelled loss to the validation set's class shares, which are the pool's."""
    optim: Literal["AdamW", "SGD", "Adadelta"] = "AdamW"
    """The optimiser."""
    lr: float = Field(1e-5, gt=0)
    """The first learning rate."""
    schedule: Literal["cosine", "constant"] = "cosine"
    """How the rate goes on. USB's cosine ends at a fifth of `lr`."""
    momentum: float = Field(0.9, ge=0, lt=1)
    """SGD's momentum."""
    weight_decay: float = Field(0.01, ge=0)
    """Not applied to biases and norms."""
    layer_decay: float = Field(1.0, gt=0, le=1)
    """Each layer's learning rate as a share of the next one's."""
    clip_grad: float = Field(0.0, ge=0)
    """The largest gradient norm; 0 is no limit. USB's configs call it `clip`."""
    ema_m: float = Field(0.0, ge=0, lt=1)
    """Above 0, a moving average of the weights with this momentum is evaluated and saved."""
    ema_interval: int = Field(1, ge=1)
    """Steps between its updates. Above 1 it is cheaper, and forgets the first weights."""
    average_last: float = Field(0.0, ge=0, le=1)
    """Above 0, the model is the mean of the weights over this last share of the steps."""
    align_prior: Literal["validation", "algorithm"] = "validation"
    """The class shares that distribution alignment aims at, in algorithms that have it."""

    num_train_iter: int = Field(1500, ge=1)
    """The most steps to take."""
    num_warmup_iter: int = Field(0, ge=0)
    """Steps over which the learning rate rises from 0."""
    num_eval_iter: int = Field(75, ge=1)
    """Steps between evaluations, which also write the resume checkpoint."""
    patience: int = Field(10, ge=0)
    """Stop after this many evaluations without a gain; 0 never stops early."""
    select_by: Literal["accuracy", "macro_f1"] = "accuracy"
    """The validation score that chooses the checkpoint."""

    precision: Literal["auto", "bf16", "fp16", "fp32"] = "auto"
    """`auto` is bf16 where the hardware has it, else fp16 on CUDA. Updates are summed in fp32."""
    fast_path: bool = True
    """`false` runs transformers' own padded forward pass."""
    gpu: int | None = Field(None, ge=-1)
    """Which GPU to use, if there is any. By default, the first; -1 is the CPU."""
    eval_batch_size: int = Field(32, ge=1)
    """Texts a batch in evaluation."""

    save_dir: Path = Path("saved_models")
    """The run folder is `save_dir/save_name`."""
    save_name: str | None = Field(None, min_length=1)
    """By default `<algorithm>_<dataset>_<labels a class>_<protocol>_seed<seed>`."""
    num_log_iter: int = Field(25, ge=1)
    """Steps between points of the learning curve."""
    use_tensorboard: bool = False
    """Also log to `tensorboard/` in the run folder."""
    use_wandb: bool = False
    """Also log to Weights & Biases."""
    wandb_project: str = "scr_usb"
    """The project there."""
    wandb_group: str | None = None
    """The group there, such as one for each sweep."""

    method: Keys = Keys()
    rewriting: RewriteSettings = RewriteSettings()
    lstm: CharLstmSettings = CharLstmSettings()

    def method_as[Own: Keys](self, kind: type[Own]) -> Own:
        """The algorithm's own keys, for code that knows which algorithm it is."""
        assert isinstance(self.method, kind)
        return self.method

    @property
    def asks_for_rewrites(self) -> bool:
        """Whether a model, prompt or file was named, even if it is the default one."""
        given = {**self.rewriting.model_dump(exclude_unset=True), "rewrites": self.rewrites}
        return any(given.get(key) for key in ASK_FOR_REWRITES)
