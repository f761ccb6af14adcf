"""Self-training of an ensemble: its confident mean prediction is every member's pseudo-label."""

from pydantic import Field
from torch import Tensor

from scr_usb.config import Keys
from scr_usb.methods.peers import PeerLearning


class Ensemble(PeerLearning):
    class Settings(Keys):
        p_cutoff: float = Field(0.98, ge=0, le=1)
        """The threshold on the mean prediction."""
        num_members: int = Field(3, ge=2)
        """How many classifiers to train."""

    settings: Settings

    @property
    def num_members(self) -> int:  # type: ignore[override]
        return self.settings.num_members

    def teach(self, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        top, labels = probabilities.mean(dim=0, keepdim=True).expand_as(probabilities).max(dim=-1)
        return labels, (top >= self.settings.p_cutoff).float()
