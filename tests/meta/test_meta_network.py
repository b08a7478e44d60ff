"""The meta-learner's mathematics, against direct computations."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

from showonce.configs.models.meta import MetaSettings
from showonce.core.errors import ShowonceError
from showonce.networks.meta.grids import peak, spot
from showonce.networks.meta.layers import KernelAttention
from showonce.networks.meta.network import MetaNetwork

OURS = MetaSettings(32, 32, backbone=None, width=4, blocks=2)
PAPER = replace(OURS, adapts="blocks", focus=False, inner_rate=0.5)
BOTH = pytest.mark.parametrize("settings", [OURS, PAPER], ids=["ours", "paper"])


def made(settings, tasks):
    """A network whose taps are off the grid, with keyframes and queries."""
    torch.manual_seed(0)
    network = MetaNetwork(settings).double()
    for name, parameter in network.named_parameters():
        if "offsets" in name:
            torch.nn.init.normal_(parameter, std=0.1)
    keyframes = torch.randint(256, (tasks, 2, 3, 32, 32, 3), dtype=torch.uint8)
    return network, keyframes, torch.randint(256, (tasks, 2, 32, 32, 3), dtype=torch.uint8)


def logits(network, keyframes, queries, shares=(0.3, 0.7)):
    weights = network.adapt_to(keyframes, torch.tensor([shares] * len(keyframes)).double())
    return network.answer(weights, network.look(queries)).logits


def test_the_defaults_are_five_equal_heads_and_the_decay_weighs_them():
    assert MetaSettings().head_weights == [0.2] * 5
    weights = replace(OURS, blocks=3, decay=10).head_weights
    assert weights == pytest.approx([1 / 111, 10 / 111, 100 / 111])


def test_kernel_attention_equals_its_quadratic_form():
    torch.manual_seed(0)
    attention, x = KernelAttention(8).double(), torch.randn(2, 7, 8).double()
    queries, keys = functional.softplus(attention.queries_and_keys(x)).chunk(2, -1)
    likeness = functional.normalize(queries @ keys.mT, p=1, dim=-1)
    expected = x + attention.gain * likeness @ attention.values(x)
    torch.testing.assert_close(attention(x), expected)


@BOTH
def test_the_outer_gradient_is_second_order(settings):
    """Finite differences see the whole derivative. A first-order method would miss most of it."""
    network, keyframes, queries = made(settings, 2)
    parameters = [p for name, p in network.named_parameters() if not name.startswith("fcl")]
    direction = [torch.randn_like(parameter) for parameter in parameters]

    def loss(shift=0.0):
        for parameter, step in zip(parameters, direction, strict=True):
            parameter.data += shift * step
        return logits(network, keyframes, queries).log_softmax(-1)[..., 5].sum()

    slopes = torch.autograd.grad(loss(), parameters, materialize_grads=True)
    derivative = sum((slope * step).sum() for slope, step in zip(slopes, direction, strict=True))
    assert (loss(1e-8) - loss(-2e-8)).item() / 2e-8 == pytest.approx(derivative.item(), rel=1e-4)
    # The bias reaches the answer only through the inner gradient.
    assert torch.autograd.grad(loss(), network.deblock_bias)[0].abs().min() > 0


@BOTH
def test_a_task_gets_the_same_answer_alone_as_in_a_batch(settings):
    network, keyframes, queries = made(settings, 3)
    alone = [logits(network, keyframes[n : n + 1], queries[n : n + 1]) for n in range(3)]
    torch.testing.assert_close(logits(network, keyframes, queries), torch.cat(alone))


@BOTH
def test_mixed_demonstrations_mix_their_steps(settings):
    network, keyframes, _ = made(settings, 1)
    human, robot, mixed = (
        network.adapt_to(keyframes, torch.tensor([shares]).double())
        for shares in ((1, 0), (0, 1), (0.25, 0.75))
    )
    assert not torch.allclose(human["deblock_weight"], robot["deblock_weight"])
    for name in mixed:
        torch.testing.assert_close(mixed[name], 0.25 * human[name] + 0.75 * robot[name])


@BOTH
def test_adaptation_is_the_same_in_inference_mode(settings):
    network, keyframes, queries = made(settings, 1)
    with torch.inference_mode():
        inferred = logits(network, keyframes, queries)
    torch.testing.assert_close(inferred, logits(network, keyframes, queries))


def adapted_to_things(settings):
    """A network, the weights of three adaptations for each of two tasks, and their queries."""
    network, keyframes, queries = made(settings, 2)
    points, shares = torch.rand(2, 2, 3, 2).double(), torch.full((2, 1, 2, 3), 0.5).double()
    weights = network.adapt_at(network.look(keyframes[:, :, 0]), points, shares)
    return network, weights, network.look(queries)


def test_the_fcl_head_answers_for_each_adaptation_as_it_would_alone():
    network, weights, seen = adapted_to_things(replace(OURS, target_recognition=True))
    alone = [network.answer({n: w[:, [a]] for n, w in weights.items()}, seen) for a in range(3)]
    together = network.answer(weights, seen, regress_all=True).regressed
    torch.testing.assert_close(together, torch.cat([each.regressed for each in alone], 1))
    assert not torch.allclose(together[:, 0], together[:, 1])


def test_the_heads_own_heat_maps_sum_to_the_answer():
    network, weights, seen = adapted_to_things(replace(OURS, decay=3))
    summed = network.head_logits(weights, seen).sum(2).flatten(2)
    torch.testing.assert_close(summed, network.answer(weights, seen).logits[:, 0, :, :-1])


def test_without_fusion_every_head_adapts_the_deblock_and_the_last_alone_answers():
    network, weights, seen = adapted_to_things(replace(OURS, fusion=False))
    answer = network.answer(weights, seen).logits[..., 0].sum()
    shallow = network.blocks.heads[0][1].weight
    of_queries, of_shallow_head = torch.autograd.grad(answer, [seen, shallow])
    assert not of_queries[..., 0, :].any()
    assert of_queries[..., 1, :].any()
    assert of_shallow_head.any()


@pytest.mark.parametrize(
    "change", [{"blocks": 5}, {"decay": 10}, {"fusion": False}, {"multi_head": False}], ids=str
)
def test_an_even_step_moves_every_variants_answer_as_far(change):
    def moved(settings):
        network = MetaNetwork(replace(settings, even_step=True))
        torch.nn.init.zeros_(network.deblock_weight)
        seen = torch.ones(1, 1, 4, 4, len(settings.head_weights), settings.width)
        weights = network.adapt_at(seen, torch.full((1, 1, 1, 2), 0.5), torch.ones(1, 1, 1, 1))
        return network.answer(weights, seen).logits[..., 0].item()

    assert moved(replace(OURS, **change)) == pytest.approx(moved(OURS), rel=1e-4)
    assert moved(OURS) > 1


def test_the_papers_form_learns_to_tell_two_demonstrations_apart():
    """The query is the same, so only the inner step can give each task its own answer."""
    network, keyframes, queries = made(replace(PAPER, width=8, blocks=1, inner_rate=3), 2)
    keyframes[0, ..., 0], keyframes[1, ..., 2], wanted = 255, 255, torch.tensor([3, 12])
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(80):
        answers = logits(network, keyframes, queries[[0, 0], :1])[:, 0, 0]
        loss = functional.cross_entropy(answers, wanted)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    assert loss < 0.2  # no single answer gets under ln 2


def test_a_spots_peak_is_its_point():
    points = torch.from_numpy(np.random.default_rng(0).uniform(0.1, 0.9, (200, 2)))
    found, mass = peak(spot(points, (24, 32)), (24, 32))
    assert ((found - points) * torch.tensor([32, 24])).abs().max() < 0.05
    assert mass.min() > 0.99


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"width_px": 100}, "multiple of 32"),
        ({"kernel_sizes": [4]}, "sizes of 1, 3, 5 or 7"),
        ({"adapts": "blocks"}, "needs module.network.focus=false"),
    ],
)
def test_settings_that_could_not_work_are_refused(change, message):
    with pytest.raises(ShowonceError, match=message):
        replace(OURS, **change)
