"""Tiny models of the real architectures, with random weights, so that tests take seconds."""

import pandas as pd
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from scr_usb.data import corpora

TEXTS = [row.text for row in corpora.load("sample", corpora.SAMPLE)]
CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant\n"
)
SIZES = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}


def easy_table():
    """The sample in a random order, with a first word that gives nine labels in ten away."""
    table = pd.read_csv(corpora.SAMPLE / "data.csv").sample(
        frac=1, random_state=0, ignore_index=True
    )
    cues = table.label.map({"negative": "No", "neutral": "The", "positive": "I"})
    return table.assign(text=cues.where(table.index % 10 > 0, "A") + " " + table.text)


def reviews(good="pos", bad="neg"):
    """30 rows, of which a third have no label."""
    things = ["lamp", "desk", "oven", "bike", "sofa", "kite", "drum", "tent", "boat", "clock"]
    verdicts = {"a joy to use": good, "a waste of money": bad, "on its way to us": None}
    rows = [
        (f"The {thing} is {words}.", label) for thing in things for words, label in verdicts.items()
    ]
    return pd.DataFrame(rows, columns=["text", "label"])


def save_easy_corpus(data_dir):
    (data_dir / "easy").mkdir(parents=True)
    easy_table()[:650].to_csv(data_dir / "easy" / "train.csv", index=False)
    easy_table()[600:].to_json(data_dir / "easy" / "test.jsonl", orient="records", lines=True)
    return {"dataset": "easy", "data_dir": str(data_dir)}


def _tokenizer(special, template=None, **roles):
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=1500, special_tokens=special, initial_alphabet=alphabet, show_progress=False
    )
    backend.train_from_iterator(TEXTS, trainer)
    if template:
        ids = [(token, number) for number, token in enumerate(special)]
        backend.post_processor = processors.TemplateProcessing(template, special_tokens=ids)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **roles)


def save_encoder(folder, family="bert", **options):
    tokenizer = _tokenizer(["[CLS]", "[PAD]", "[SEP]"], "[CLS] $A [SEP]", pad_token="[PAD]")
    ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(
        family,
        **{"vocab_size": len(tokenizer), "num_attention_heads": 4, **SIZES, **ids, **options},
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def save_chat_model(folder, family="llama", **options):
    tokenizer = _tokenizer(
        ["<|im_start|>", "<|im_end|>", "§end§"],
        eos_token="<|im_end|>",
        chat_template=CHAT_TEMPLATE,
    )
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        num_attention_heads=4,
        bos_token_id=0,
        # Many stop tokens, so that rows of a random model end at different steps.
        eos_token_id=[1, *range(300, 400)],
        initializer_range=0.15,
        **{"num_key_value_heads": 2, "max_position_embeddings": 1024, **SIZES, **options},
    )
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
