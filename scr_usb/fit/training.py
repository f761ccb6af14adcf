"""The steps of a fit: rewrite, train with and without the pool, keep the better model."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

from scr_usb import __version__, experiment
from scr_usb.compute import memory
from scr_usb.config import Config
from scr_usb.experiment import identity, views
from scr_usb.fit import card, estimate, label_next, verdict
from scr_usb.fit import plan as planning
from scr_usb.fit.folder import FORMAT_VERSION, FitFolder
from scr_usb.fit.plan import Plan
from scr_usb.fit.rows import Rows
from scr_usb.nets import committee
from scr_usb.output import progress
from scr_usb.output.markup import terminal_text
from scr_usb.storage import files
from scr_usb.storage.run_folder import RunFolder


def run(
    rows: Rows, folder: FitFolder, settings: Mapping[str, Any], budget: float, overwrite: bool
) -> dict[str, Any]:
    plan = planning.make(rows, {**settings, "save_dir": folder.runs}, budget)
    splits, last = plan.splits, plan.configs[-1]
    _announce(rows, plan)
    rewrites = dict.fromkeys(views.texts_to_rewrite(last, splits), ())
    rewrites |= views.rewrites_of(plan.to_rewrite, last, splits)  # type: ignore[arg-type]
    runs = [_trained(config, plan, rewrites, overwrite) for config in plan.configs]

    validation = [row.text for row in splits.validation], splits.targets(splits.validation)
    candidates = [verdict.Candidate.judged(run.model, *validation) for run in runs]
    kept = verdict.best(candidates)
    net = committee.load(kept.model)
    net.divide_logits(kept.temperature)
    counts = Counter(row.label for row in rows.labelled)
    truncated = net.tokenize.count_truncated([r.text for r in rows.labelled + rows.unlabelled])
    summary = {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "source": rows.source,
        "net": last.net,
        "kept": plan.configs[candidates.index(kept)].algorithm,
        "temperature": kept.temperature,
        "max_length": net.tokenize.longest,
        "classes": {name: counts[name] for name in splits.classes},
        "rows": {
            "train": len(splits.labelled),
            "validation": len(splits.validation),
            "unlabelled": len(rows.unlabelled),
            "unlabelled_used": len(splits.unlabelled) * (len(runs) > 1),
            "duplicates": rows.duplicates,
            "conflicting": len(rows.disputed),
            "truncated": truncated,
        },
        "rewrites": sum(map(len, rewrites.values())),
        "validation": {
            c.algorithm: found.scores for c, found in zip(plan.configs, candidates, strict=True)
        },
        "verdict": verdict.in_words(candidates),
    }
    # Until here, an earlier fit in this folder is still whole.
    files.remove(folder.summary)
    with files.atomic(folder.model) as scratch:
        net.export(scratch, dict(net.named_parameters()))
        (scratch / "README.md").write_text(card.markdown(summary), encoding="utf-8")
    label_next.write(folder, [row.text for row in splits.unlabelled])
    files.write_json(folder.summary, summary)
    for run in runs:
        files.remove(run.model)
    if truncated:
        progress.say(
            f"{truncated:,} texts were cut to {summary['max_length']} tokens (--max_length)."
        )
    return summary


def _announce(rows: Rows, plan: Plan) -> None:
    splits, counts = plan.splits, Counter(row.label for row in rows.labelled)
    classes = ", ".join(f"{terminal_text(name)} {counts[name]:,}" for name in splits.classes)
    progress.say(
        f"{len(rows.labelled):,} labelled texts ({classes}), of which "
        f"{len(splits.validation):,} are held back, and {len(rows.unlabelled):,} unlabelled. "
        f"{rows.duplicates:,} duplicates were merged; {len(rows.disputed):,} texts had "
        "conflicting labels."
    )
    if len(plan.configs) > 1:
        rewritten = f" and rewrites {len(plan.to_rewrite):,} texts" if plan.to_rewrite else ""
        progress.say(
            f"The budget takes {len(splits.unlabelled):,} unlabelled texts{rewritten}. "
            "--budget 2 doubles it."
        )
    rewriting, training = estimate.seconds(plan)
    progress.say(
        f"Training {plan.configs[-1].net} will take about "
        f"{math.ceil(((rewriting or 0) + training) / 60)} minutes in all, besides downloads"
        f"{' and rewriting' if rewriting is None else ''}. After a stop, the same command resumes."
    )


def _trained(config: Config, plan: Plan, rewrites: views.Rewrites, overwrite: bool) -> RunFolder:
    """A stage that an interrupted fit has finished is not trained again."""
    folder = RunFolder(config.save_dir / str(config.save_name))
    changed = folder.identity.exists() and bool(folder.changes(identity.asked(config, plan.splits)))
    if folder.result.exists() and folder.model.exists() and not changed:
        return folder
    own = {text: rewrites[text] for text in views.texts_to_rewrite(config, plan.splits)}
    experiment.run(config, plan.splits, folder.result.exists() or (overwrite and changed), own)
    files.remove(folder.checkpoint)
    memory.return_freed_memory()
    return folder
