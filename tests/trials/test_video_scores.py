import json
from dataclasses import replace

import numpy as np
import pytest

from showonce.benchmarks import imitations
from showonce.core.actions import ACTIONS, segments_of
from showonce.core.errors import ShowonceError
from showonce.core.provenance import code_version
from showonce.datagen.assets import assets_by_split
from showonce.datagen.settings import VideoSettings
from showonce.datagen.videos.paper_scenes import paper_performance
from showonce.datagen.videos.sampling import random_performance
from showonce.datagen.videos.truth import truth_of
from showonce.perception.detector import Detection
from showonce.policies.video.plan import Move, Plan, Sighting, Span
from showonce.trials.detection_scores import score_detections
from showonce.trials.plan_scores import score_plan


@pytest.fixture(scope="module")
def truth():
    truths = (truth_of(random_performance(np.random.default_rng(seed))) for seed in range(200))
    return next(
        each
        for each in truths
        if not each.cut and [move.support_id for move in each.moves] == [None, None]
    )


@pytest.fixture(scope="module")
def plan(truth):
    moves = (
        Move(
            *("thing", move.object_id, move.grasp_s, move.release_s),
            Sighting(move.grasp_s, move.before_box_px, move.before_m),
            Sighting(move.release_s, move.after_box_px, move.after_m),
        )
        for move in truth.moves
    )
    spans = (
        Span(ACTIONS[each.label], each.start / truth.rate_hz, each.end / truth.rate_hz)
        for each in segments_of(truth.actions)
    )
    return Plan(tuple(moves), (), tuple(spans), (truth.width_px, truth.height_px))


def test_a_missed_move_costs_two_positions_and_spares_the_others(plan, truth):
    score = score_plan(replace(plan, moves=plan.moves[1:], timeline=plan.timeline[1:]), truth)
    assert score.errors_m == [np.inf, np.inf, 0, 0]
    right, frames = score.counts["frame_accuracy"]
    assert frames - right == segments_of(truth.actions)[0].end
    assert score.mistake


def test_doubts_are_right_only_for_a_cut_clip(plan, truth):
    doubting, cut = replace(plan, doubts=("Unclear.",)), replace(truth, cut=True)
    verdicts = [score_plan(*pair).mistake is None for pair in ((doubting, cut), (plan, cut))]
    assert verdicts == [True, False]
    assert score_plan(doubting, truth).mistake == "Unclear."


def test_a_position_is_accurate_only_in_the_right_place_at_the_right_moment(plan, truth):
    def counts(plan):
        score = score_plan(plan, truth)
        return score.counts["positions_found"], score.counts["position_accuracy"]

    first, second = plan.moves
    raised = replace(first.after, position_m=tuple(np.add(first.after.position_m, (0, 0, 0.021))))
    early = [
        replace(span, start_s=span.start_s - 0.6) if span.start_s == second.grasp_s else span
        for span in plan.timeline
    ]
    assert counts(plan) == ([4, 4], [4, 4])
    assert counts(replace(plan, moves=(replace(first, after=raised), second))) == ([3, 4], [3, 4])
    assert counts(replace(plan, timeline=tuple(early))) == ([4, 4], [3, 4])


def test_detections_are_matched_one_to_one_and_classified_by_name(truth):
    boxes_px = [(100 * n, 0, 100 * n + 50, 50) for n in range(5)]
    names = ("005_tomato_soup_can", "024_bowl", "pudding_box", "thimble", "unseen_can")
    truth = replace(truth, object_names=names, object_boxes_px=np.array([boxes_px], float))
    seen = [(4, "hand"), (0, "metal can"), (1, "red plate"), (2, "metal can"), (3, "box")]
    seen += [(0, "box"), (4, "metal can")]  # a second box of one object, and then one too many
    detections = [Detection(boxes_px[index], 0.5, name) for index, name in seen]
    detections[5] = replace(detections[5], box_px=(0, 0, 50, 45))
    prompts = ["metal can", "red plate", "box"]
    score = score_detections(detections, truth, 0, prompts, [("bowl", "red plate")])
    assert (score.counts, score.false_objects) == ({"detected": [4, 5], "classified": [2, 3]}, 1)
    assert score_detections([], truth, 0, prompts).counts["detected"] == [0, 5]


def test_the_papers_scenes_move_one_of_five_objects_twice_in_the_given_time():
    settings = VideoSettings(scenes="paper", min_duration_s=30, cut_share=0)
    assets = assets_by_split(settings)["val"]
    truth = truth_of(paper_performance(np.random.default_rng(0), assets, settings, 0))
    assert (len(truth.object_names), len(truth.actions)) == (5, 450)
    first, second = truth.moves
    assert first.object_id == second.object_id and first.after_m == second.before_m
    assert ACTIONS[truth.actions[round(second.grasp_s * truth.rate_hz)]] == "moving_object"


@pytest.mark.parametrize(
    ("versions", "message"),
    [
        ({"code_version": "0.0.1"}, r"other code \(0.0.1\)"),
        ({"earlier_code_versions": ["0.0.1"]}, r"other code \(0.0.1\)"),
        ({}, "missing"),  # the same code goes on, as far as the meshes
    ],
)
def test_imitations_are_resumed_only_by_the_code_that_ran_them(versions, message, tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"code_version": code_version()} | versions))
    with pytest.raises(ShowonceError, match=message):
        imitations.main([f"out={tmp_path}", f"meshes={tmp_path / 'missing'}"])
