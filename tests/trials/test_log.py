import json
from dataclasses import asdict, replace

import pytest

from showonce.core.errors import ShowonceError
from showonce.experiments.evaluation_resuming import continue_run
from showonce.trials.log import TrialLog, write_summary
from showonce.trials.results import TrialResult, format_table, mcnemar_p_value, summarise

GOOD = TrialResult("servo", "grasp", 0, "d", True, "completed", "", 5, None, None)


def tried(policy, verdicts, **fields):
    return [
        replace(GOOD, policy=policy, trial=n, success=verdict == "+", **fields)
        for n, verdict in enumerate(verdicts)
    ]


@pytest.mark.parametrize(
    ("wins", "losses", "p"),
    [(0, 0, 1), (4, 4, 1), (6, 0, 2 / 64), (2, 8, 2 * (1 + 10 + 45) / 1024)],
)
def test_mcnemars_exact_test(wins, losses, p):
    assert mcnemar_p_value(wins, losses) == pytest.approx(p)


def test_policies_are_compared_on_the_starts_that_both_had(tmp_path):
    results = tried("servo", "+++++++--++") + tried("dome", "+------+-")[::-1]
    write_summary(tmp_path, results, {}, {})
    servo, dome = json.loads((tmp_path / "summary.json").read_text())
    expected = {"pairs": 9, "p_value": pytest.approx(0.125)}
    assert servo["comparisons"] == [expected | {"other": "dome", "wins": 6, "losses": 1}]
    assert dome["comparisons"] == [expected | {"other": "servo", "wins": 1, "losses": 6}]
    assert "<td>6 : 1</td><td>0.125</td>" in (tmp_path / "report.html").read_text()
    assert "0.125" in format_table(results)


def test_simulated_and_real_trials_are_never_pooled():
    results = tried("servo", "++") + tried("servo", "-", simulated=False)
    results += tried("dome", "--") + tried("servo", "+", task="insert", simulated=False)
    rows = [row for row in summarise(results) if row.policy == "servo"]
    assert [(r.task, r.simulated, r.trials, len(r.comparisons)) for r in rows] == [
        ("grasp", True, 2, 1),
        ("grasp", False, 1, 0),
        ("insert", False, 1, 0),
    ]
    (total,) = (line.split() for line in format_table(results).splitlines() if "total" in line)
    assert (total[2], total[-1]) == ("1/2", "real")


def test_a_run_resumes_on_its_own_kind_of_robot_alone_and_with_newer_settings(tmp_path):
    earlier = {"code_version": "1", "weights_sha256": {}, "simulated": True}
    earlier["settings"] = {"rig": "a.yaml", "limits": {"speed_m_s": 1}, "weights": "runs/a"}
    (tmp_path / "run.json").write_text(json.dumps(earlier))
    newer = {"rig": "b.yaml", "limits": {"speed_m_s": 1, "force_n": 5}, "blind": False}
    newer["weights"] = "./runs/a/"  # earlier releases stored it tidied
    continue_run(tmp_path, earlier | {"settings": newer}, ["rig"])
    for changes, message in (
        ({"simulated": False}, "on a stand-in, and such trials are never pooled"),
        ({"weights_sha256": {"segmenter": "0"}}, "with other weights"),
        ({"settings": {"rig": None}}, "never pooled with those in the simulator"),
        ({"settings": newer | {"limits": {"speed_m_s": 2}}}, "with limits.speed_m_s=1"),
    ):
        with pytest.raises(ShowonceError, match=message):
            continue_run(tmp_path, earlier | changes, ["rig"])


def test_a_first_format_log_opens_and_a_newer_one_is_left_alone(tmp_path):
    added = ("aborted", "note", "started", "commands")
    old = {key: value for key, value in asdict(GOOD).items() if key not in added}
    path = tmp_path / "trials.jsonl"
    path.write_text(json.dumps(old | {"format_version": 1}) + '\n{"policy": "ser')
    assert TrialLog(tmp_path).results == [replace(GOOD, format_version=1)]
    path.write_text(newer := json.dumps(old | {"format_version": 4}) + "\n")
    with pytest.raises(ShowonceError, match=r"Line 1 .* upgrade showonce"):
        TrialLog(tmp_path)
    assert path.read_text() == newer


def test_a_draft_is_kept_once_whenever_the_process_died(tmp_path):
    log = TrialLog(tmp_path)
    log.draft(GOOD)
    assert TrialLog(tmp_path).results == [GOOD]
    log.draft(GOOD)  # as if it had died between adding the line and removing the draft
    assert TrialLog(tmp_path).results == [GOOD]
