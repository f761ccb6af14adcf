import shutil
from pathlib import Path

import pytest
import torch
import yaml

from scr_usb.errors import ScrError
from scr_usb.sweep import plan, tuner
from scr_usb.sweep.search import rank
from scr_usb.sweep.spec import Search, Spec
from tests.mock_server import MockServer

TUNING = Path(__file__).parents[2] / "tuning"
SAMPLE = {"dataset": "sample", "num_labels": "30", "num_validation": "30"}


def planned(tmp_path, only=None, overrides=None, **parts):
    path = tmp_path / "sweep.yaml"
    path.write_text(yaml.safe_dump({"settings": SAMPLE} | parts))
    return plan.groups(Spec.read(path), tmp_path, overrides or {}, only or {})


def test_a_grid_is_a_product_and_shared_keys_go_where_they_apply(tmp_path):
    grid = {
        "lr": ["1e-5", "2e-5"],
        "method": [{"algorithm": "supervised"}, {"algorithm": "fixmatch"}],
    }
    [trials] = planned(tmp_path, grid=grid, seeds=[0, 1], overrides={"p_cutoff": "0.5"})
    assert len({trial.name for trial in trials}) == 8
    assert [trial.settings.get("p_cutoff") for trial in trials[:2]] == [None, 0.5]
    [[one]] = planned(tmp_path, {"algorithm": ["supervised"], "lr": ["2e-5"]}, grid=grid)
    assert one.name == trials[2].name


@pytest.mark.parametrize(("steps", "rungs"), [(20, []), (40, []), (120, [40]), (130, [120, 40])])
def test_no_trial_is_stopped_at_its_last_step(tmp_path, steps, rungs):
    [trials] = planned(tmp_path, overrides={"num_train_iter": str(steps), "num_eval_iter": "10"})
    asha = tuner._asha(Search(space={}), trials)
    assert ([step for step, _ in asha._brackets[0]._rungs] if asha else []) == rungs


def test_sweeps_share_a_trial_however_they_spell_it(tmp_path):
    [[plain]] = planned(tmp_path)
    [[spelt_out]] = planned(tmp_path, grid={"consistency_loss": ["ce"], "lr": ["0.00001"]})
    assert plain.name == spelt_out.name


def test_a_search_gives_each_method_the_same_draws_and_no_test_rows(tmp_path):
    search = {"samples": 5, "space": {"lr": {"low": 1e-6, "high": 1e-4, "scale": "log"}}}
    groups = planned(tmp_path, grid={"algorithm": ["supervised", "scr_ce"]}, search=search)
    first, second = ([trial.settings["lr"] for trial in group] for group in groups)
    assert first == second
    assert len(set(first)) == 5
    assert all(1e-6 <= rate <= 1e-4 for rate in first)
    assert not any(trial.splits.test for group in groups for trial in group)


@pytest.mark.parametrize("samples", range(1, 9))
def test_no_draw_is_spent_on_a_repeat(samples):
    space = {"lr": ["1e-5", "1e-4"], "batch_size": ["4", "8", "16"]}
    draws = Search(space=space, samples=samples).draws()
    assert len({repr(draw) for draw in draws}) == len(draws) == min(samples, 6)
    assert Search(space=space, samples=samples + 1).draws()[:samples] == draws


def test_each_text_is_rewritten_once_for_all_trials(tmp_path):
    with MockServer() as server:
        settings = SAMPLE | {"llm_server": server.url, "num_validation": "500", "llm_retries": "0"}
        [trials] = planned(tmp_path, settings=settings, seeds=[0, 1])
        first, second = plan.with_rewrites(trials)
    assert first.rewrites.keys() == {row.text for row in first.splits.unlabelled}
    assert first.rewrites.keys() != second.rewrites.keys()
    assert sorted(call.text for call in server.calls) == sorted({*first.rewrites, *second.rewrites})


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"gird": {}}, "at gird"),
        ({"grid": {"lr": "1e-5"}}, "at grid.lr"),
        ({"grid": {"lr": []}}, "no empty list"),
        ({"grid": {"lr": ["fast"]}}, "lr cannot be 'fast'"),
        ({"grid": {"save_dir": ["x"]}}, "Leave out save_dir"),
        ({"overrides": {"p_cutof": "1"}}, "Did you mean 'p_cutoff'"),
        ({"overrides": {"translator": "mine"}}, "In every trial, translator would have no effect"),
        ({"grid": {"llm_timeout": ["1", "2"], "llm_server": ["http://127.0.0.1:1"]}}, "only in"),
        ({"only": {"algorithm": ["uda"]}}, "No trial matches"),
        ({"only": {"algorithm": ["scr_ce", "scr_cee"]}}, "matches --only algorithm=scr_cee"),
        ({"settings": SAMPLE | {"seed": "3"}}, "Move seed"),
        ({"grid": {"seed": ["1", "2"]}, "seeds": [3]}, "The grid sets seed"),
        (
            {
                "grid": {"algorithm": ["scr_ce", "supervised"]},
                "only": {"algorithm": ["supervised"]},
                "overrides": {"uratio": "4"},
            },
            "uratio would have no effect",
        ),
        ({"grid": {key: list(range(1, 200)) for key in ("patience", "uratio")}}, "10,000"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, parts, message):
    with pytest.raises(ScrError, match=message):
        planned(tmp_path, **parts)


@pytest.mark.parametrize("path", sorted(TUNING.glob("*.yaml")), ids=lambda path: path.stem)
def test_the_shipped_files_plan(path, tmp_path, encoder):
    spec = Spec.read(path).model_copy(update={"seeds": [0]})
    pretrained = {"pretrain_path": encoder} if "dialog" in path.stem else {}
    assert sum(map(len, plan.groups(spec, tmp_path, SAMPLE | pretrained, {}))) > 1


def finished(trial):
    [ready] = plan.with_rewrites([trial])
    ready.train(threads=torch.get_num_threads(), keep_model=False, report=lambda _: None)
    assert trial.is_over()


@pytest.mark.parametrize("key", ["rewrites", "prompt", "net"])
def test_a_finished_trial_is_stale_once_a_file_of_its_has_changed(tmp_path, quick, key):
    net = Path(shutil.copytree(quick["net"], tmp_path / "net"))
    files = {"rewrites": tmp_path / "r.jsonl", "prompt": tmp_path / "p.txt"}
    shutil.copy(quick["rewrites"], files["rewrites"])
    files["prompt"].write_text("Say it the other way.\nText: {text}")
    settings = SAMPLE | {"net": str(net), "num_train_iter": "2", "num_validation": "500"}
    with MockServer() as server:
        own = {"prompt": str(files["prompt"]), "llm_server": server.url}
        settings |= own if key == "prompt" else {"rewrites": str(files["rewrites"])}
        finished(planned(tmp_path, settings=settings)[0][0])
    edited = files.get(key, net / "config.json")
    edited.write_text(edited.read_text().replace(" the ", " a ").replace("0.1,", "0.2,"))
    with pytest.raises(ScrError, match=f"{key}(_hash)?: was"):
        planned(tmp_path, settings=settings)[0][0].is_over()


def test_an_llm_for_all_cells_makes_no_other_cell_rewrite(tmp_path):
    spec = Spec.read(TUNING / "scr_plus.yaml").model_copy(update={"seeds": [0]})
    server = {"llm_server": "http://127.0.0.1:1/v1"}
    [plain], [served] = (plan.groups(spec, tmp_path, SAMPLE | more, {}) for more in ({}, server))
    views = [trial.settings["strong_aug"] for trial in plain]
    assert [trial.settings["strong_aug"] for trial in served] == views
    assert ["llm_server" in trial.settings for trial in served] == [view == "ce" for view in views]


def test_each_key_with_an_effect_tells_trials_apart(tmp_path):
    grid = {"algorithm": ["scr_plus", "supervised"], "llm_int8": ["true", "false"]}
    [trials] = planned(tmp_path, grid=grid)
    assert [trial.settings.get("llm_int8") for trial in trials] == [True, False, None]


def test_the_best_mean_wins_and_goes_on_to_every_seed(tmp_path):
    search = {"samples": 2, "seeds": [0, 1], "space": {"lr": {"low": 1e-6, "high": 1e-4}}}
    grid = {"method": [{"algorithm": "supervised", "name": "Mine"}, {"algorithm": "fixmatch"}]}
    groups = planned(tmp_path, grid=grid, search=search, seeds=[0, 1, 2])
    # The first draw has the best single score for labelled-only, but the second the best mean.
    for group, scores in zip(groups, [(0.9, 0.8), (0.7, 0.6), (0.5, 0.8), (0.7, 0.6)], strict=True):
        for trial, score in zip(group, scores, strict=True):
            trial.folder.path.mkdir()
            trial.folder.finish({"validation": {"accuracy": score}})
    spec = Spec.read(tmp_path / "sweep.yaml")
    found = rank((trial for group in groups for trial in group), spec.search)
    [final] = plan.groups(spec, tmp_path, {}, {}, found)
    first, second = (trial.settings["lr"] for trial in groups[0])
    assert [(t.settings["seed"], t.settings["lr"], t.row_name) for t in final] == [
        (seed, *winner) for seed in range(3) for winner in [(second, "Mine"), (first, None)]
    ]
    assert all(trial.splits.test and not trial.is_over() for trial in final)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's /dev/full")
def test_a_trial_on_a_full_disk_reports_it_and_can_run_again(tmp_path, encoder):
    short = {"algorithm": "supervised", "net": encoder, "num_train_iter": "2"}
    [[trial]], reports = planned(tmp_path, overrides=short), []
    trial.folder.path.mkdir()
    trial.folder.log.symlink_to("/dev/full")
    trial.train(torch.get_num_threads(), False, reports.append)
    assert "No space left" in reports[-1]["error"]
    assert not trial.is_over()
    trial.folder.log.unlink()
    trial.train(torch.get_num_threads(), False, reports.append)
    assert trial.is_over()
