"""Intervals, tests and verdicts, from a study's file and its recorded runs."""

import numpy as np
import pytest
from scipy import stats

from showonce.experiments.studies.estimates import median_of

TRIALS = {"from": "trials.jsonl"}
PAIRED = TRIALS | {"by": "trial"}
A, B = ("a", "All"), ("b", "All")
VALUES = {
    "a": [3.1, 4.7, 2.2, 5.9, 4.0, 3.3, 6.1, 2.8],
    "b": [2.0, 4.1, 2.5, 3.0, 1.2, 3.1, 4.4, 1],
}


def trials(values):
    """For `recorded`, from each policy's values."""
    return lambda policy, seed: [{"trial": n, "v": v} for n, v in enumerate(values[policy])]


def seeds(values):
    return lambda policy, seed: {"v": values[policy][int(seed)]}


def outcomes(k, n):
    return [True] * k + [False] * (n - k)


def percent(*shares):
    return pytest.approx([100 * share for share in shares], abs=0.006)


@pytest.mark.parametrize(("k", "n"), [(81, 263), (0, 20), (1, 29), (15, 15)])
def test_a_rate_has_wilsons_interval_however_it_is_given(recorded, k, n):
    interval = pytest.approx(100 * np.array(stats.binomtest(k, n).proportion_ci(method="wilson")))
    for found, cell in [
        (lambda **_: [{"v": each} for each in [*outcomes(k, n), None]], TRIALS),
        (lambda **_: {"v": k / n, "n": n}, {"out_of": "n"}),
    ]:
        estimate = recorded(found, cell=cell).cells[A].estimate
        assert (estimate.count, estimate.interval) == ((k, n), interval)
    columns = {"All": {"hits": "k", "out_of": n}}
    assert recorded(lambda **_: {"k": k}, columns=columns).cells[A].estimate.interval == interval


def test_cases_that_go_together_count_for_fewer(recorded):
    clips = [[True] * 10] * 9 + [[False] * 10] * 3
    estimate = recorded(trials({"a": clips, "b": []}), cell=TRIALS).cells[A].estimate
    assert estimate.count == (90, 120)
    assert estimate.interval == percent(*stats.binomtest(9, 12).proportion_ci(method="wilson"))


def test_the_interval_of_clustered_cases_is_about_their_own_rate(recorded):
    clips = [[True] * 10] * 11 + [[True] * 7 + [False] * 3]
    estimate = recorded(trials({"a": clips, "b": []}), cell=TRIALS).cells[A].estimate
    size, z = int(estimate.basis.split()[-3]), stats.norm.isf(0.025)
    for end in np.array(estimate.interval) / 100:  # the score test's edge is Wilson's definition
        assert abs(117 / 120 - end) / np.sqrt(end * (1 - end) / size) == pytest.approx(z)


# The worked examples of Newcombe's method 10, in his two papers of 1998 on differences of rates.
@pytest.mark.parametrize(
    ("a", "b", "interval"),
    [((56, 70), (48, 80), (0.0524, 0.3339)), ((9, 10), (3, 10), (0.1705, 0.8090))],
)
def test_unpaired_rates_have_newcombes_interval_and_fishers_test(recorded, a, b, interval):
    found = trials({"a": outcomes(*a), "b": outcomes(*b)})
    difference = recorded(found, cell=TRIALS, reference="b").tests[A]
    assert difference.interval == percent(*interval)
    table = [[k, n - k] for k, n in (a, b)]
    assert difference.p_value == pytest.approx(stats.fisher_exact(table).pvalue)


@pytest.mark.parametrize(
    ("counts", "interval"),
    [((36, 12, 2, 0), (0.0569, 0.3404)), ((20, 12, 2, 16), (0.0562, 0.3292))],
)
def test_paired_rates_have_newcombes_interval_and_mcnemars_test(recorded, counts, interval):
    pairs = np.repeat([[True, True], [True, False], [False, True], [False, False]], counts, 0)
    found = trials(dict(zip("ab", pairs.T.tolist(), strict=True)))
    difference = recorded(found, cell=PAIRED, reference="b").tests[A]
    assert difference.interval == percent(*interval)
    assert difference.p_value == pytest.approx(stats.binomtest(12, 14).pvalue)


@pytest.mark.parametrize(("cell", "is_paired"), [(TRIALS, False), (PAIRED, True)])
def test_means_and_medians_agree_with_scipy(recorded, cell, is_paired):
    a, b = VALUES.values()
    report = recorded(trials(VALUES), cell=cell, reference="b")
    test = stats.ttest_rel(a, b) if is_paired else stats.ttest_ind(a, b, equal_var=False)
    own = stats.ttest_1samp(a, 0).confidence_interval()
    assert report.cells[A].estimate.interval == pytest.approx(own)
    assert report.tests[A].interval == pytest.approx(test.confidence_interval())
    assert report.tests[A].p_value == pytest.approx(test.pvalue)

    report = recorded(trials(VALUES), cell=cell | {"statistic": "median"}, reference="b")
    test = stats.wilcoxon(a, b) if is_paired else stats.mannwhitneyu(a, b)
    assert report.tests[A].value == pytest.approx(np.median(a) - np.median(b))
    assert report.tests[A].p_value == pytest.approx(test.pvalue)


def test_a_medians_interval_is_scipys_and_takes_six_values():
    values = np.random.default_rng(0).normal(size=60)
    for n in range(6, 60):
        expected = stats.quantile_test(values[:n]).confidence_interval()
        assert median_of(dict(enumerate(values[:n])), "").interval == tuple(expected)
    assert median_of(dict(enumerate(values[:5])), "").interval is None


def test_seeds_are_paired_only_if_they_share_their_weights(recorded):
    steps = {
        "net": {"train": {"policy": "$policy", "seed": "$seed"}},
        "run": {"evaluate": {"weights": "$net", "policy": "$policy", "seed": "$seed"}},
    }

    def found(policy, seed, weights=None):
        return seeds(VALUES)(policy, seed)

    common = {"steps": steps, "variables": {"seeds": 8}, "reference": "b"}
    welch = stats.ttest_ind(*VALUES.values(), equal_var=False)
    assert recorded(found, **common).tests[A].p_value == pytest.approx(welch.pvalue)
    steps["net"]["train"]["policy"] = "a"
    paired = stats.ttest_rel(*VALUES.values())
    assert recorded(found, **common).tests[A].p_value == pytest.approx(paired.pvalue)


def test_several_seeds_are_the_units_unless_they_are_pooled(recorded):
    def found(policy, seed):
        return [{"v": each} for each in outcomes(4 + 2 * int(seed), 10)]

    over = recorded(found, cell=TRIALS, variables={"seeds": 3}).cells[A].estimate
    assert over.interval == pytest.approx(stats.ttest_1samp([40, 60, 80], 0).confidence_interval())
    assert (over.count, over.spread) == ((18, 30), 20)
    pooled = recorded(found, cell=TRIALS | {"pool": True}, variables={"seeds": 3}).cells[A].estimate
    assert pooled.interval == percent(*stats.binomtest(18, 30).proportion_ci(method="wilson"))


def test_records_are_filtered_grouped_scaled_and_pooled(recorded):
    def found(policy, seed):
        rows = [("x", 1, 1), ("x", 1, 3), ("x", 2, [5, 7]), ("x", 3, float("nan")), ("y", 1, 50)]
        return [{"task": t, "object": o, "e": {"mm": v}, "p": policy} for t, o, v in rows]

    cell = TRIALS | {"value": "e.mm", "where": {"task": "x"}}
    columns = {
        "records": {},
        "objects": {"by": "object", "times": 10},
        "sum": {"statistic": "sum", "where": {"task": ["x", "y"]}},
        "both": {"statistic": "sum", "over": {"policy": ["a", "b"]}},
        "slip": {"value": "tsak"},
    }
    report = recorded(found, cell=cell, columns=columns)
    values = [report.cells["a", column].estimate.value for column in list(columns)[:4]]
    assert values == pytest.approx([10 / 3, 40, 60, 20])
    assert report.problems == ["trials.jsonl has no tsak. The nearest is task."]


YES, NO, OPEN = "reappears", "does not reappear", "undecided"
# The means' intervals are 2.48 either way, and so are those of their paired differences from a.
SEEDS = {"a": [9, 10, 11], "b": [8, 10, 12], "low": [-2, 0, 2], "less": [6, 7, 8]}


@pytest.mark.parametrize(
    ("relation", "expected"),
    [
        ({"above": "low"}, YES),
        ({"below": "low"}, NO),
        ({"above": "b"}, OPEN),
        ({"above": "less"}, OPEN),  # three equal leads are one chance in four
        ({"above": ["low", "b"]}, OPEN),
        ({"above": ["low", "b", 20]}, NO),
        ({"at_least": 7.5}, YES),
        ({"at_least": 7.6}, OPEN),
        ({"at_least": 12.5}, NO),
        ({"at_most": 12.5}, YES),
        ({"at_most": 7.5}, NO),
        ({"about": "b", "within": 2.5}, YES),
        ({"about": "b", "within": 2.4}, OPEN),
        ({"about": "low", "within": 7.5}, NO),
        ({"about": "low", "within": 7.6}, OPEN),
    ],
    ids=str,
)
def test_verdicts(recorded, relation, expected):
    rows = {"$policy": {"each": {"policy": list(SEEDS)}}}
    findings = [{"claim": "It holds", "row": "a"} | relation]
    report = recorded(seeds(SEEDS), variables={"seeds": 3}, rows=rows, findings=findings)
    assert report.findings[0].verdict == expected


def test_one_value_decides_nothing_unless_it_is_exact(recorded):
    findings = [{"claim": "", "row": "a", "above": other} for other in ("b", 9)]
    for exact, expected in ((False, [OPEN, OPEN]), (True, [YES, NO])):
        report = recorded(seeds(SEEDS), cell={"exact": exact}, findings=findings)
        assert [each.verdict for each in report.findings] == expected


def test_a_finding_is_not_judged_on_the_seeds_that_happened_to_end(recorded):
    def found(policy, seed):
        return [{"v": policy == "a"}] * 30 if seed == "0" else None

    findings = [{"claim": "a wins", "row": "a", "above": "b"}]
    [judged] = recorded(found, cell=TRIALS, variables={"seeds": 3}, findings=findings).findings
    assert judged.verdict == OPEN and judged.evidence.endswith("only 1 of 3 seeds")
