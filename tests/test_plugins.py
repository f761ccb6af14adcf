"""A user's own parts, from a file outside the checkout."""

import json
from pathlib import Path

import pytest
import torch

import scr_usb
from scr_usb.augment.llm.strategies import STRATEGIES
from scr_usb.data.corpora import CORPORA
from scr_usb.errors import ScrError
from scr_usb.storage import checkpoint
from scr_usb.storage.run_folder import RunFolder
from scr_usb.training.hooks.reporting import ReportingHook
from scr_usb.training.host import ALGORITHMS
from tests.mock_server import MockServer

PLUGIN = """
from pathlib import Path

import torch
from semilearn.algorithms.utils import SSL_Argument
from semilearn.core import AlgorithmBase
from semilearn.core.utils import ALGORITHMS

import scr_usb

scr_usb.register_prompt("shouting", Path(__file__).with_name("prompt.txt"))


@scr_usb.register_corpus("numbers")
def numbers(data_dir):
    return [(f"Number {n} is {'odd' if n % 2 else 'even'}.", n % 2) for n in range(150)]


@scr_usb.register_teacher("parity")
class Parity(scr_usb.Teacher):
    def fit(self, texts, targets):
        self.odd = next(y for text, y in zip(texts, targets) if "odd" in text)

    def label(self, texts):
        chosen = torch.tensor([self.odd if "odd" in text else 1 - self.odd for text in texts])
        return scr_usb.Opinion(5 * torch.eye(2)[chosen])


@ALGORITHMS.register("two_nets")
class TwoNets(AlgorithmBase):
    def __init__(self, args, net_builder, tb_log=None, logger=None):
        super().__init__(args, net_builder, tb_log, logger)
        self.follower = net_builder(num_classes=self.num_classes)
        self.its_optimizer = torch.optim.SGD(self.follower.parameters(), args.pull, momentum=0.9)

    def train_step(self, x_lb, y_lb):
        torch.nn.functional.cross_entropy(self.follower(x_lb)["logits"], y_lb).backward()
        self.its_optimizer.step()
        self.its_optimizer.zero_grad()
        logits = self.model(x_lb)["logits"] + self.follower(x_lb)["logits"].detach()
        return self.process_out_dict(loss=torch.nn.functional.cross_entropy(logits, y_lb)), {}

    @staticmethod
    def get_argument():
        return [SSL_Argument("--pull", float, 0.01)]
"""


@pytest.fixture
def mine(tmp_path, labelled_only):
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "prompt.txt").write_text("Shout this.\nText: {text}")
    yield labelled_only | {"imports": [str(tmp_path / "mine.py")], "dataset": "numbers"}
    for names, name in [
        (ALGORITHMS._dict, "two_nets"),
        (CORPORA, "numbers"),
        (STRATEGIES, "shouting"),
    ]:
        names.pop(name, None)


def test_a_corpus_and_a_teacher(mine):
    settings = {"algorithm": "scr_plus", "second_opinion": "parity", "teacher_share": 0}
    result = scr_usb.train(**mine | settings)
    assert (result["classes"], result["labels"]["test"]) == (["0", "1"], 30)
    state = checkpoint.load(RunFolder(Path(result["run_folder"])).checkpoint)["algorithm"]
    assert state["soft_labels"].amax(dim=1).min() > 0.9


def test_a_prompt(mine):
    with MockServer() as server:
        settings = {"algorithm": "scr_ce", "strong_aug": "shouting", "llm_server": server.url}
        assert scr_usb.train(**mine | settings)["strong_aug"] == "shouting"
    assert server.calls[0].body["messages"][0]["content"].startswith("Shout this.")


def test_a_plain_usb_algorithm_with_a_second_net_resumes_exactly(mine, monkeypatch):
    def stop(self, algorithm):
        if algorithm.it == 9:
            raise KeyboardInterrupt

    settings = mine | {"algorithm": "two_nets", "pull": 0.02}
    scr_usb.train(**settings | {"save_name": "whole"})
    with monkeypatch.context() as patch:
        patch.setattr(ReportingHook, "before_train_step", stop)
        with pytest.raises(KeyboardInterrupt):
            scr_usb.train(**settings)
    plugin = Path(mine["imports"][0])
    plugin.write_text(PLUGIN.replace("momentum=0.9", "momentum=0.5"))
    with pytest.raises(ScrError, match="imports_hash: was"):
        scr_usb.train(**settings)
    plugin.write_text(PLUGIN)
    scr_usb.train(**settings)
    states = (
        checkpoint.load(mine["save_dir"] / n / "checkpoint.safetensors") for n in ("run", "whole")
    )
    torch.testing.assert_close(*(state["weights"] for state in states), rtol=0, atol=0)


def test_the_shipped_example_in_fit(fit, cli, encoder):
    example = Path(__file__).parents[1] / "examples" / "my_method.py"
    own = f"--imports {example} --algorithm margin_match --margin 0.1"
    cli(f"fit reviews.csv --out M --net {encoder} --num_train_iter 4 {own}")
    assert "margin_match" in json.loads(Path("M/fit.json").read_text())["validation"]


def test_mistakes(labelled_only):
    with pytest.raises(ScrError, match=r"cannot import 'absent\.py'"):
        scr_usb.train(**labelled_only, imports="absent.py")
    with pytest.raises(ScrError, match="name of its own"):
        scr_usb.register_view("noise")(str)
    with pytest.raises(ScrError, match="one of USB's"):
        scr_usb.register_algorithm("uda")(scr_usb.Algorithm)


def test_a_required_key_an_optional_view_and_a_neighbouring_file(labelled_only, tmp_path):
    (tmp_path / "its_weight.py").write_text("WEIGHT = 1")
    (tmp_path / "entropy.py").write_text(
        """
import scr_usb
from its_weight import WEIGHT

@scr_usb.register_algorithm("entropy")
class Entropy(scr_usb.Algorithm):
    class Settings(scr_usb.Keys):
        pull: float

    def train_step(self, x_lb, y_lb, x_ulb_w=None):
        loss = WEIGHT * self.settings.pull * self.model(x_ulb_w)["logits"].mean()
        return self.process_out_dict(loss=loss), {}
"""
    )
    settings = labelled_only | {"imports": tmp_path / "entropy.py", "algorithm": "entropy"}
    folder = RunFolder(Path(scr_usb.train(**settings, pull=2)["run_folder"]))
    folder.manifest.remove(folder.result)
    (tmp_path / "its_weight.py").write_text("WEIGHT = 2")
    with pytest.raises(ScrError, match="imports_hash: was"):
        scr_usb.train(**settings, pull=2)
