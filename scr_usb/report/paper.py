"""The figures that the SCR paper prints: accuracy and macro-F1 in per cent, of one run each."""

from scr_usb.report.runs import Run

Scores = tuple[float, float]

_REGIMES = [("fsa", 300), ("fsa", 600), ("fsa", 1500), ("amazon", 150), ("amazon", 450)]
_PRINTED: dict[str, list[Scores | None]] = {
    # Tables 1 and 2
    "jointmatch": [(65.18, 63.05), (71.77, 69.46), (77.07, 73.63), (79.44, 67.88), (79.80, 69.36)],
    "ensemble": [(63.65, 45.91), (72.34, 69.06), (77.16, 72.31), (82.01, 70.39), (84.33, 73.98)],
    "fixmatch": [(69.03, 64.75), (72.71, 69.20), (77.33, 71.44), (80.29, 61.20), (86.54, 77.36)],
    "scr_ee": [(71.17, 67.82), (76.13, 68.64), (77.25, 72.14), (82.25, 70.73), (86.90, 77.96)],
    "scr_ce": [(70.32, 60.41), (75.62, 70.61), (78.61, 74.52), (83.11, 68.17), (89.60, 82.52)],
    # Table 3
    "scr_ce without re-assembly": [None, (73.95, 70.27), None, (82.37, 66.94), None],
    # Table 4, which names no regime. Its cross-entropy row is nearest to FSA 200.
    "scr_ce focal": [None, (74.51, 68.16), None, None, None],
    "scr_ce asymmetric": [None, (74.25, 70.12), None, None, None],
    # Table 5
    "scr_ce Qwen": [(69.20, 61.58), (75.28, 71.52), (77.93, 73.13), None, None],
}
_OWN_VIEWS = {"scr_ce": "ce", "scr_ee": "ee"}


def printed(run: Run) -> Scores | None:
    """For a run under the paper's protocol, on its net, with its strong view."""
    regime, settings = (run.result["dataset"], run.result["num_labels"]), run.settings
    comparable = (
        regime in _REGIMES
        and run.result["protocol"] == "paper"
        and settings["net"].replace("-", "_").endswith("bert_base_uncased")
        and settings["strong_aug"] == _OWN_VIEWS.get(run.algorithm, "back_translation")
    )
    variants = {
        "without re-assembly": not settings.get("reassemble", True),
        settings.get("consistency_loss"): settings.get("consistency_loss", "ce") != "ce",
        "Qwen": run.algorithm in _OWN_VIEWS and "qwen1.5-7b" in settings.get("llm", "").lower(),
    }
    row = " ".join([run.algorithm, *(str(name) for name, holds in variants.items() if holds)])
    return _PRINTED[row][_REGIMES.index(regime)] if comparable and row in _PRINTED else None
