"""Self-training of an ensemble: its confident mean prediction is every member's pseudo-label."""

from semilearn.algorithms.utils import SSL_Argument
from semilearn.core.utils import ALGORITHMS
from torch import Tensor

from scr_usb.usb.algorithms.arguments import probability
from scr_usb.usb.algorithms.peers import PeerLearning


def several(value: str | int) -> int:
    if int(value) < 2:
        raise ValueError("an ensemble has at least two members")
    return int(value)


@ALGORITHMS.register("ensemble")
class Ensemble(PeerLearning):
    @property
    def num_members(self) -> int:  # type: ignore[override]
        return self.args.num_members

    def teach(self, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        top, labels = probabilities.mean(dim=0, keepdim=True).expand_as(probabilities).max(dim=-1)
        return labels, (top >= self.args.p_cutoff).float()

    @staticmethod
    def get_argument() -> list[SSL_Argument]:
        return [
            SSL_Argument("--p_cutoff", probability, 0.98, "The threshold on the mean prediction."),
            SSL_Argument("--num_members", several, 3, "How many classifiers to train."),
        ]
