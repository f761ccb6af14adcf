import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import scr_usb
from scr_usb.errors import ScrError
from scr_usb.nets.classifier import TextClassifier
from tests import tiny


def test_a_trained_head_is_matched_by_name_or_drawn_afresh(encoder, tmp_path):
    net = TextClassifier.for_training(encoder, ["Pos", "Neu", "Neg"], 64, fast_path=True)
    net.export(tmp_path, dict(net.named_parameters()))
    same, other = (
        TextClassifier.for_training(str(tmp_path), classes, 64, fast_path=True).last_layer.weight
        for classes in (["neg", "neu", "pos"], ["a", "b", "c"])
    )
    assert torch.equal(same, net.last_layer.weight.flip(0))
    assert not torch.isin(other, net.last_layer.weight).any()


@pytest.mark.parametrize("family", ["bart", "t5", "xlnet", "gpt2", "llama"])
def test_other_architectures_are_refused_from_their_config(quick, tmp_path, family):
    tiny.transformers.AutoConfig.for_model(family).save_pretrained(tmp_path / "net")
    with pytest.raises(ScrError, match=f"{family} model.*roberta-base"):
        scr_usb.train(**quick | {"net": str(tmp_path / "net")})


def test_the_advice_for_a_pickled_model_works(quick, tmp_path):
    net = Path(shutil.copytree(quick["net"], tmp_path / "my net"))
    torch.save(load_file(net / "model.safetensors"), net / "pytorch_model.bin")
    (net / "model.safetensors").unlink()
    with pytest.raises(ScrError, match="pickle") as refusal:
        scr_usb.train(**quick | {"net": str(net)})
    advice = shlex.split(re.search(r"python (-c .*)", str(refusal.value))[1])
    subprocess.run([sys.executable, *advice], cwd=tmp_path, check=True)
    assert scr_usb.train(**quick | {"net": str(tmp_path / "converted")})["steps"] == 12
