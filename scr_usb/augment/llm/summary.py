"""How good a run's rewrites are."""

from collections import Counter
from dataclasses import dataclass, field

from scr_usb.augment.llm import facts
from scr_usb.augment.llm.filters import Verdicts


@dataclass
class Summary:
    texts_by_rewrites: Counter[int] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    unsent: int = 0
    overlap: float = 0.0
    with_numbers: int = 0
    """Replies, kept or not, to a text that has figures."""
    numbers_kept: int = 0

    def add(self, verdicts: Verdicts) -> None:
        self.texts_by_rewrites[len(verdicts.kept)] += 1
        self.rejected.update(reply.rejection for reply in verdicts.replies if reply.rejection)
        self.unsent += not verdicts.replies
        self.overlap += sum(facts.overlap(verdicts.text, rewrite) for rewrite in verdicts.kept)
        if facts.figures(verdicts.text):
            self.with_numbers += len(verdicts.replies)
            self.numbers_kept += sum(
                not facts.missing_figures(verdicts.text, reply.rewrite)
                for reply in verdicts.replies
            )

    @property
    def kept(self) -> int:
        return sum(count * texts for count, texts in self.texts_by_rewrites.items())

    def __str__(self) -> str:
        coverage = sorted(self.texts_by_rewrites.items(), reverse=True)
        lines = [
            f"Texts: {self.texts_by_rewrites.total()} "
            f"({', '.join(f'{texts} with {count} rewrites' for count, texts in coverage)})",
            f"Kept: {self.kept} of {self.kept + self.rejected.total()} replies",
        ]
        if self.rejected:
            reasons = ", ".join(f"{reason} {n}" for reason, n in self.rejected.most_common())
            lines.append(f"Rejected: {reasons}")
        if self.unsent:
            lines.append(f"Not sent, being blank or too long: {self.unsent} texts")
        if self.with_numbers:
            share = self.numbers_kept / self.with_numbers
            lines.append(f"Number retention before filtering: {share:.1%}")
        if self.kept:
            lines.append(f"Wording overlap of kept rewrites: {self.overlap / self.kept:.2f}")
        return "\n".join(lines)
