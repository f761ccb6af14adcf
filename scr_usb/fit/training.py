"""The steps of a fit: train with and without teachers, judge both, and finish the better model."""

import math
from collections.abc import Mapping
from typing import Any

from scr_usb.augment.lookup import Rewrites
from scr_usb.fit import estimate, results, verdict
from scr_usb.fit import plan as planning
from scr_usb.fit.folder import FitFolder
from scr_usb.fit.plan import Plan, Stage
from scr_usb.fit.rows import Rows
from scr_usb.output import progress
from scr_usb.storage import checkpoint, files
from scr_usb.training import experiment, identity, views

_CLASSES_TO_LIST = 12
_TITLES = ("Learning from the labels", "Learning from the teachers and the unlabelled texts")


def run(
    rows: Rows, folder: FitFolder, settings: Mapping[str, Any], budget: float, size: str
) -> dict[str, Any]:
    plan = planning.make(rows, settings, budget, size, folder)
    last, splits, _ = plan.candidates[-1]
    for stage in plan.candidates:
        named = identity.named_files(stage.recipe).values()
        folder.inputs += [path for path in named if path != folder.stages[0].path]
    with folder.locked():
        folder.check()
        for recipe, _, stage_folder in plan.candidates:
            is_begun = stage_folder.checkpoint.exists() and not stage_folder.result.exists()
            if is_begun and not folder.overwrite:
                stage_folder.check(identity.asked(recipe, splits), overwrite=False)
        seconds = estimate.seconds(plan)
        _announce(rows, plan, seconds)
        rewrites = views.rewrites_of(plan.to_rewrite, last.config, splits)
        with progress.stages(seconds.stages) as begin:
            for title, stage in zip(_TITLES, plan.candidates, strict=False):
                begin(title)
                _train(stage, rewrites, folder.overwrite)
            begin("Adding the held-back labels")
            gpu = last.config.gpu
            judged = [
                verdict.Candidate.judged(c.folder.model, splits, gpu) for c in plan.candidates
            ]
            _train(plan.endings[verdict.best(judged)], rewrites, overwrite=True)
            begin("Saving")
            return results.write(rows, plan, judged, folder, sum(map(len, rewrites.values())))


def _announce(rows: Rows, plan: Plan, seconds: estimate.Seconds) -> None:
    recipe, splits, _ = plan.candidates[-1]
    config, counts = recipe.config, rows.class_counts()
    classes = ", ".join(f"{name} {count:,}" for name, count in counts.items())
    classes = classes if len(counts) <= _CLASSES_TO_LIST else f"{len(counts):,} classes"
    progress.say(
        f"{len(rows.labelled):,} labelled texts ({classes}) and {len(rows.unlabelled):,} "
        f"unlabelled. {rows.duplicates:,} duplicates were merged; {len(rows.disputed):,} texts had "
        "conflicting labels."
    )
    if plan.language != "en":
        progress.say(
            f"The texts are not in English (most like '{plan.language}'), so the default models "
            "are multilingual. --net and --second_opinion choose others."
        )
    if plan.packaged:
        progress.say(
            f"With so few unlabelled texts, the teachers also label {len(plan.packaged):,} "
            "packaged, model-written ones. More of your own (--unlabeled) would serve better."
        )
    elif len(plan.candidates) > 1:
        rewritten = f" and rewrites {len(plan.to_rewrite):,} texts" if plan.to_rewrite else ""
        progress.say(
            f"The budget takes {len(splits.unlabelled):,} unlabelled texts{rewritten}. "
            "--budget 2 doubles it."
        )
        if recipe.method.cost(config).asks_llm and config.rewriting.llm_server:
            progress.say("Those and the labelled texts will be sent to the server that you named.")
    minutes = math.ceil(((seconds.rewriting or 0) + sum(seconds.stages)) / 60)
    progress.say(
        f"Training {config.net} will take about {minutes} minutes in all, besides downloads"
        f"{' and rewriting' if seconds.rewriting is None else ''}. After a stop, the same command "
        "resumes."
    )


def _train(stage: Stage, rewrites: Rewrites, overwrite: bool) -> None:
    """What an interrupted fit has done is not done again, unless it is of no use to this one."""
    recipe, splits, folder = stage
    texts = views.texts_to_rewrite(recipe.method, recipe.config, splits)
    own = {text: rewrites.get(text, ()) for text in texts}
    asked = identity.asked(recipe, splits) | {"rewrites": identity.fingerprint([*own.items()])}
    is_same = folder.has_identity() and not folder.changes(asked)
    if is_same and folder.result.exists() and folder.model.exists():
        return
    state = [folder.checkpoint, *folder.all_best_weights()]
    afresh = folder.result.exists() or (
        overwrite and not (is_same and len(state) > 1 and all(map(checkpoint.is_intact, state)))
    )
    experiment.run(recipe, splits, afresh, own, folder=folder)
    files.remove(folder.checkpoint)
