import numpy as np
import pytest

from showonce.configs.models.actions import ActionSettings, ExampleSettings
from showonce.core.actions import segments_of
from showonce.core.errors import ShowonceError
from showonce.core.labelled_videos import LabelledVideo, encode_labelled_video
from showonce.datamodules.action_examples import ActionExamples

CLASSES = ("a", "b", "c")
LABELS = np.repeat([0, 1, 2, 1], 20)


def stored(number=0, classes=CLASSES):
    """Its features give away each frame's label, place and video."""
    features = np.column_stack([LABELS, np.arange(len(LABELS)), np.full(len(LABELS), number)])
    return encode_labelled_video(LabelledVideo("v", features, LABELS, classes, "test", 15.0))


def maker(**settings):
    return ActionExamples(ActionSettings([*CLASSES], "test", 3, 15.0), ExampleSettings(**settings))


@pytest.mark.parametrize(
    ("mask", "hidden"),
    [
        ("none", [[]]),
        ("all", [range(80)]),
        ("boundaries", [[19, 20, 21, 39, 40, 41, 59, 60, 61]]),
        ("class", [np.flatnonzero(label == LABELS) for label in range(3)]),
    ],
)
def test_a_mask_hides_the_frames_that_it_names(mask, hidden):
    rng = np.random.default_rng(0)
    examples = [maker(masks=[mask])(stored(), rng, True)[0] for _ in range(20)]
    assert {tuple(np.flatnonzero(~e["visible"])) for e in examples} == set(map(tuple, hidden))


def test_stretching_and_cropping_keep_labels_with_their_frames_in_training_only():
    make, rng = maker(max_stretch=2.0, max_frames=120), np.random.default_rng(0)
    examples = [make(stored(), rng, True)[0] for _ in range(50)]
    for example in examples:
        assert (example["features"][:, 0] == example["labels"]).all()
        assert set(np.diff(example["features"][:, 1])) <= {0, 1, 2}
    lengths = [example["length"] for example in examples]
    assert 40 <= min(lengths) < 50 and max(lengths) == 120
    assert (make(stored(), rng, False)[0]["labels"] == LABELS).all()


def test_swapping_takes_segments_of_the_same_class_from_other_videos():
    make, rng = maker(swap_share=1.0, max_stretch=1.5), np.random.default_rng(0)
    mixed = make.mixed([make(stored(number), rng, True)[0] for number in range(4)], rng)
    for example in mixed:
        assert [segment.label for segment in segments_of(example["labels"])] == [0, 1, 2, 1]
        assert (example["features"][:, 0] == example["labels"]).all()
        assert len(example["noise"]) == example["length"] == len(example["labels"])
    assert any(len(set(example["features"][:, 2])) > 1 for example in mixed)


def test_classes_are_matched_by_name_and_not_by_number():
    (example,) = maker()(stored(classes=("c", "b", "a")), np.random.default_rng(0), False)
    assert (example["labels"] == 2 - LABELS).all()


@pytest.mark.parametrize(
    ("features", "labels", "message"),
    [
        (np.zeros((3, 2)), [0, 1], "one label for each frame"),
        (np.full((2, 2), np.nan), [0, 1], "not finite"),
        (np.zeros((2, 2)), [0, 3], "outside its 3 classes"),
    ],
)
def test_a_faulty_video_is_refused_by_name(features, labels, message):
    with pytest.raises(ShowonceError, match=f"clip 7 has .*{message}"):
        LabelledVideo("clip 7", features, np.array(labels), CLASSES, "test", 15.0)
