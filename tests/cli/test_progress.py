import re

from scr_usb.output import progress


def test_the_bar_never_moves_back_when_a_stage_runs_over(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr(progress.time, "monotonic", lambda: now)
    with progress.stages([100, 100, 100]) as begin:
        for minutes in (10, 10, 9):
            begin("Training")
            with progress.bar("Steps", minutes) as advance:
                for _ in range(minutes):
                    now += 61
                    advance(1)
    shares = [int(share) for share in re.findall(r"(\d+)%", capsys.readouterr().err)]
    assert len(shares) == 29
    assert shares == sorted(shares)
    assert 60 < shares[19] < 90


def test_other_work_inside_a_bar_leaves_its_estimate_alone(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr(progress.time, "monotonic", lambda: now)
    with progress.bar("Training", 4) as advance:
        with progress.bar("Reading", 1):
            now += 3600
        now += 100
        advance(1)
    assert "Training: 25%, 0:05:00 left" in capsys.readouterr().err
