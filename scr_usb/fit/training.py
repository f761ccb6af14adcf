"""The steps of a fit: rewrite, train with and without the pool, keep the better model."""

import math
from collections.abc import Mapping
from typing import Any

from scr_usb._version import __version__
from scr_usb.augment.lookup import Rewrites
from scr_usb.fit import card, estimate, label_next, verdict
from scr_usb.fit import plan as planning
from scr_usb.fit.folder import FORMAT_VERSION, FitFolder
from scr_usb.fit.plan import Plan
from scr_usb.fit.rows import Rows
from scr_usb.inference import provenance
from scr_usb.nets import committee
from scr_usb.output import progress
from scr_usb.storage import checkpoint, files
from scr_usb.storage.run_folder import RunFolder
from scr_usb.training import experiment, identity, views
from scr_usb.training.recipe import Recipe


def run(
    rows: Rows, folder: FitFolder, settings: Mapping[str, Any], budget: float
) -> dict[str, Any]:
    plan = planning.make(rows, {**settings, "save_dir": folder.runs}, budget)
    splits, last = plan.splits, plan.stages[-1]
    folder.inputs += identity.named_files(last).values()
    stages = list(zip(plan.stages, folder.stages, strict=False))
    with folder.locked():
        folder.check()
        for recipe, stage in stages:
            if stage.checkpoint.exists() and not (folder.overwrite or stage.result.exists()):
                stage.check(identity.asked(recipe, splits), overwrite=False)
        _announce(rows, plan)
        rewrites = dict.fromkeys(views.texts_to_rewrite(last.method, last.config, splits), ())
        rewrites |= views.rewrites_of(plan.to_rewrite, last.config, splits)  # type: ignore[arg-type]
        for recipe, stage in stages:
            _train_stage(recipe, stage, plan, rewrites, folder.overwrite)
        return _keep_the_best(rows, plan, folder, sum(map(len, rewrites.values())))


def _announce(rows: Rows, plan: Plan) -> None:
    splits, net = plan.splits, plan.stages[-1].config.net
    classes = ", ".join(f"{name} {count:,}" for name, count in rows.class_counts().items())
    progress.say(
        f"{len(rows.labelled):,} labelled texts ({classes}), of which "
        f"{len(splits.validation):,} are held back, and {len(rows.unlabelled):,} unlabelled. "
        f"{rows.duplicates:,} duplicates were merged; {len(rows.disputed):,} texts had "
        "conflicting labels."
    )
    progress.say(
        "The texts are in English."
        if plan.language == "en"
        else f"The texts are not in English (most like '{plan.language}'), so the default net is "
        "multilingual and no English teacher is used. --net and --second_opinion choose others."
    )
    if len(plan.stages) > 1:
        rewritten = f" and rewrites {len(plan.to_rewrite):,} texts" if plan.to_rewrite else ""
        progress.say(
            f"The budget takes {len(splits.unlabelled):,} unlabelled texts{rewritten}. "
            "--budget 2 doubles it."
        )
    rewriting, training = estimate.seconds(plan)
    progress.say(
        f"Training {net} will take about "
        f"{math.ceil(((rewriting or 0) + training) / 60)} minutes in all, besides downloads"
        f"{' and rewriting' if rewriting is None else ''}. After a stop, the same command resumes."
    )


def _train_stage(
    recipe: Recipe, stage: RunFolder, plan: Plan, rewrites: Rewrites, overwrite: bool
) -> None:
    """What an interrupted fit has done is not done again, unless it is of no use to this one."""
    texts = views.texts_to_rewrite(recipe.method, recipe.config, plan.splits)
    own = {text: rewrites[text] for text in texts}
    asked = identity.asked(recipe, plan.splits) | {"rewrites": identity.fingerprint([*own.items()])}
    is_same = stage.has_identity() and not stage.changes(asked)
    if is_same and stage.result.exists() and stage.model.exists():
        return
    state = [stage.checkpoint, *stage.all_best_weights()]
    afresh = stage.result.exists() or (
        overwrite and not (is_same and len(state) > 1 and all(map(checkpoint.is_intact, state)))
    )
    experiment.run(recipe, plan.splits, afresh, own, folder=stage)
    files.remove(stage.checkpoint)


def _keep_the_best(rows: Rows, plan: Plan, folder: FitFolder, rewrites: int) -> dict[str, Any]:
    splits, configs = plan.splits, [recipe.config for recipe in plan.stages]
    validation = [row.text for row in splits.validation], splits.targets(splits.validation)
    trained, gpu = folder.stages[: len(configs)], configs[0].gpu
    candidates = [verdict.Candidate.judged(stage.model, *validation, gpu) for stage in trained]
    kept = verdict.best(candidates)
    net = committee.load(kept.model)
    net.divide_logits(kept.temperature)
    net.rename_classes([rows.name_of(key) for key in splits.classes])
    truncated = net.tokenize.count_truncated([r.text for r in rows.labelled + rows.unlabelled])
    summary = {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "source": rows.data.source,
        "language": plan.language,
        "net": configs[-1].net,
        "kept": configs[candidates.index(kept)].algorithm,
        "temperature": kept.temperature,
        "max_length": net.tokenize.longest,
        "classes": rows.class_counts(),
        "rows": {
            "train": len(splits.labelled),
            "validation": len(splits.validation),
            "unlabelled": len(rows.unlabelled),
            "unlabelled_used": len(splits.unlabelled) * (len(configs) > 1),
            "duplicates": rows.duplicates,
            "conflicting": len(rows.disputed),
            "truncated": truncated,
        },
        "rewrites": rewrites,
        "validation": {c.algorithm: one.scores for c, one in zip(configs, candidates, strict=True)},
        "verdict": verdict.in_words(candidates),
    }
    with folder.manifest.writing(folder.model) as scratch:
        net.export(scratch, dict(net.named_parameters()))
        used_pool = kept is not candidates[0]
        (scratch / "README.md").write_text(card.markdown(summary, used_pool), encoding="utf-8")
        if rows.data.columns:
            provenance.write_columns(scratch, *rows.data.columns)
        # Until here, an earlier fit in this folder is still whole.
        folder.retire_earlier_fit()
    provenance.write_labelled(folder.manifest, rows.labelled)
    suggestions = label_next.write(folder, [row.text for row in splits.unlabelled], gpu)
    folder.manifest.write_text(folder.summary, files.as_json(summary))
    for stage in trained:
        stage.manifest.remove(stage.model)
    if truncated:
        progress.say(
            f"{truncated:,} texts were cut to {summary['max_length']} tokens (--max_length)."
        )
    return summary | {"label_next": suggestions}
