"""What a finished fit writes: the calibrated model, its card, its summary and the next round."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from scr_usb._version import __version__
from scr_usb.data import sheets
from scr_usb.data.corpora import Row
from scr_usb.fit import card, choosing, verdict
from scr_usb.fit.folder import FORMAT_VERSION, FitFolder
from scr_usb.fit.plan import Plan, Stage
from scr_usb.fit.rows import Rows
from scr_usb.inference import metrics, provenance, quality
from scr_usb.inference.predictor import Predictor
from scr_usb.nets import committee
from scr_usb.output import progress
from scr_usb.storage import files
from scr_usb.training import batches

_TO_LABEL_NEXT, _TO_CHOOSE_FROM = 100, 1000


class _Guesses(NamedTuple):
    texts: list[str]
    logits: torch.Tensor
    features: torch.Tensor


def write(
    rows: Rows, plan: Plan, judged: Sequence[verdict.Candidate], folder: FitFolder, rewrites: int
) -> dict[str, Any]:
    kept = verdict.best(judged)
    ending, splits = plan.endings[kept], plan.candidates[0].splits
    config, names = ending.recipe.config, [rows.name_of(key) for key in splits.classes]
    net = committee.load(ending.folder.model)
    net.divide_logits(judged[kept].temperature)
    net.rename_classes(names)
    texts = [row.text for row in rows.labelled + rows.unlabelled]
    algorithms = [stage.recipe.config.algorithm for stage in plan.candidates]
    # Only SCR+ starts from the labelled-only net.
    is_built_on = plan.candidates[kept].recipe.config.pretrain_path == folder.stages[0].path
    trained = [*plan.candidates[:is_built_on], plan.candidates[kept], ending]
    summary: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "source": rows.data.source,
        "language": plan.language,
        "net": config.net,
        "kept": config.algorithm,
        "teachers": ending.folder.read_result().get("teachers", {}),
        "temperature": judged[kept].temperature,
        "max_length": net.tokenize.longest,
        "classes": rows.class_counts(),
        "rows": {
            "train": len({row for stage in trained for row in _drawn(stage)}),
            "validation": len(splits.validation),
            "unlabelled": len(rows.unlabelled),
            "unlabelled_used": len(plan.pool) * (len(algorithms) > 1),
            "packaged": len(plan.packaged),
            "duplicates": rows.duplicates,
            "conflicting": len(rows.disputed),
            "truncated": net.tokenize.count_truncated(texts),
        },
        "rewrites": rewrites,
        "validation": {name: one.scores for name, one in zip(algorithms, judged, strict=True)},
        **_scores(rows, plan, judged, ending),
    }
    chose = any(map(_depends_on_validation, plan.candidates))
    pool = [row.text for row in plan.pool[:_TO_CHOOSE_FROM]]
    never, guesses = quality.never_predicted(summary["quality"]), None
    if pool and (never or rows.data.origin):
        guesses = _Guesses(
            pool, *Predictor(ending.folder.model, gpu=config.gpu).logits_and_features(pool)
        )
        # Where a class has only a row or two to score, missing those says little.
        in_the_pool = {names[number] for number in guesses.logits.argmax(dim=-1)}
        never = [name for name in never if name not in in_the_pool]
    summary["verdict"] = verdict.in_words(summary, judged, chose, never)
    with folder.manifest.writing(folder.model) as scratch:
        net.export(scratch, dict(net.named_parameters()))
        (scratch / "README.md").write_text(card.markdown(summary, kept > 0), encoding="utf-8")
        if origin := rows.data.origin:
            provenance.write_columns(scratch, origin.text_column, origin.label_column)
        # Until here, an earlier fit in this folder is still whole.
        folder.retire_earlier_fit()
    provenance.write_labelled(folder.manifest, rows.labelled)
    provenance.write_sample(folder.manifest, rows.spread())
    suggestions = guesses and _write_label_next(
        rows, guesses, judged[kept].temperature, names, folder
    )
    folder.manifest.write_text(folder.summary, files.as_json(summary))
    for stage in (*plan.candidates, ending):
        stage.folder.manifest.remove(stage.folder.model)
    if truncated := summary["rows"]["truncated"]:
        progress.say(
            f"{truncated:,} texts were cut to {summary['max_length']} tokens (--max_length)."
        )
    return summary | {"label_next": suggestions}


def _drawn(stage: Stage) -> list[Row]:
    config, labelled = stage.recipe.config, stage.splits.labelled
    draws = stage.folder.read_result()["best_step"] * config.batch_size
    return [labelled[row] for row in batches.order("lb", len(labelled), config.seed)[:draws]]


def _depends_on_validation(stage: Stage) -> bool:
    weighed_a_net = "net" in stage.folder.read_result().get("teachers", ())
    return weighed_a_net or not stage.recipe.config.average_last


def _scores(
    rows: Rows, plan: Plan, judged: Sequence[verdict.Candidate], ending: Stage
) -> dict[str, Any]:
    splits, kept = plan.candidates[0].splits, judged[verdict.best(judged)]
    baselines, names = verdict.baselines(splits), [rows.name_of(key) for key in splits.classes]
    found: dict[str, Any] = {"baselines": baselines(splits.validation)}
    scored: Sequence[Row] = splits.validation
    probabilities = kept.probabilities
    if rows.data.test:
        scored, found["test"] = rows.data.test, baselines(rows.data.test)
        stages = {stage.recipe.config.algorithm: stage for stage in plan.candidates}
        for name, stage in (stages | {verdict.FINAL: ending}).items():
            predictor = Predictor(stage.folder.model, gpu=stage.recipe.config.gpu)
            logits = predictor.logits([row.text for row in scored])
            found["test"][name] = metrics.scores(splits.targets(scored), logits.argmax(dim=-1))
        probabilities = torch.softmax(logits / kept.temperature, dim=-1).numpy()
    truth = [rows.name_of(row.label) for row in scored]
    return found | {"quality": quality.assess(truth, probabilities, names)}


def _write_label_next(
    rows: Rows, guesses: _Guesses, temperature: float, names: list[str], folder: FitFolder
) -> Path | None:
    """Under a new name, if someone has typed into the last one."""
    if not rows.data.origin:
        return None
    texts, logits, features = guesses
    chances = (logits / temperature).softmax(dim=-1)
    chosen = choosing.uncertain_and_diverse(features, chances, _TO_LABEL_NEXT)
    suggested = {sheets.SUGGESTED: [names[logits[row].argmax()] for row in chosen]}
    path = folder.manifest.free_name(folder.label_next, folder.inputs)
    with folder.manifest.writing(path) as scratch:
        picks = rows.picks([texts[row] for row in chosen])
        sheets.write(scratch, rows.data.origin, picks, suggested, names)
    return path
