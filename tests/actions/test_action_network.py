from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from showonce.configs.models.actions import ActionSettings, ExampleSettings, LossSettings
from showonce.datamodules.action_examples import ActionExamples
from showonce.lightning_modules import actions
from showonce.lightning_modules.action_losses import losses
from showonce.networks.actions.diffusion import SIGNAL_SHARE, ddim_steps, noised
from showonce.networks.actions.layers import WindowMix, dropout
from showonce.networks.actions.network import ActionNetwork, FeatureInput
from showonce.networks.actions.packing import Packing

CPU = torch.device("cpu")
SMALL = ActionSettings(
    list("abc"),
    feature_size=5,
    encoder_layers=5,
    encoder_width=8,
    decoder_layers=4,
    decoder_blocks=2,
    decoder_width=8,
    noise_level_width=8,
    direct_condition=True,
    steps=4,
)
LENGTHS = [37, 1, 90, 9]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def plain_mix(projections, shift, size, dilation):
    """One video's convolution and attention, through full (T, T) matrices."""
    *terms, values, queries, keys = projections.unbind(1)
    frames = torch.arange(len(values))
    taps = [frames - frames[:, None] == (k - size // 2) * dilation for k in range(size)]
    attended = functional.scaled_dot_product_attention(
        queries + shift[:, 0], keys + shift[:, 1], values, attn_mask=sum(taps) > 0
    )
    return attended + sum(tap.float() @ term for tap, term in zip(taps, terms, strict=True))


@pytest.mark.parametrize(("size", "dilation"), [(3, 1), (5, 4), (7, 16), (5, 512)])
def test_the_window_matches_plain_attention_and_so_does_its_gradient(size, dilation):
    count = sum(LENGTHS)
    inputs = [torch.randn(count, rows, 6, requires_grad=True) for rows in (size + 3, 2)]
    fast = WindowMix.apply(*inputs, Packing(LENGTHS, CPU).window(size, dilation))
    videos = zip(*(tensor.split(LENGTHS) for tensor in inputs), strict=True)
    plain = torch.cat([plain_mix(*video, size, dilation) for video in videos])
    torch.testing.assert_close(fast, plain)
    pull = torch.randn_like(plain)
    torch.testing.assert_close(*(torch.autograd.grad(out, inputs, pull) for out in (fast, plain)))


@pytest.mark.parametrize("normalisation", ["instance", "layer"])
def test_a_sample_depends_on_neither_the_batch_nor_its_padding(normalisation):
    network = ActionNetwork(replace(SMALL, normalisation=normalisation)).eval()
    videos = [torch.randn(length, 5) for length in LENGTHS]
    together = network.sample(pad_sequence(videos, True, torch.nan), LENGTHS)
    for video, row in zip(videos, together, strict=True):
        alone = network.sample(video[None], [len(video)])[0]
        torch.testing.assert_close(row[: len(video)], alone, atol=1e-4, rtol=0)
        torch.testing.assert_close(alone.sum(1), torch.ones(len(video)))


def test_the_loss_of_a_batch_is_the_mean_of_its_videos_own():
    module, rng = actions.Module(actions.Settings(SMALL)).eval(), np.random.default_rng(0)
    make, singles = ActionExamples(SMALL, ExampleSettings()), []
    for length in LENGTHS:
        targets = make.targets(np.arange(length) // 7 % 3, rng)
        tensors = {name: torch.as_tensor(array) for name, array in targets.items()}
        singles.append({"features": torch.randn(length, 5), **tensors})
    batch = {
        name: (
            pad_sequence([s[name] for s in singles], True, 1)
            if first.ndim
            else torch.stack([s[name] for s in singles])
        )
        for name, first in singles[0].items()
    }
    alone = [module.losses({name: s[name][None] for name in s}) for s in singles]
    for name, together in module.losses(batch).items():
        torch.testing.assert_close(together, sum(terms[name] for terms in alone) / len(alone))


def test_each_loss_has_its_formula_and_its_switch():
    p = torch.tensor([[0.9, 0.1], [0.6, 0.4], [0.2, 0.8]])
    inputs = (p.log(), torch.tensor([0, 0, 1]), Packing([3], CPU), torch.tensor([0.0, 0.5, 1.0]))
    expected = {
        "cross_entropy": -torch.tensor([0.9, 0.6, 0.8]).log().mean(),
        "temporal_smoothness": 0.2 * p.log().diff(dim=0).square().mean(),
        "boundary_alignment": 0.2
        * functional.binary_cross_entropy(1 - (p[1:] * p[:-1]).sum(1), inputs[3][1:]),
    }
    for off in expected:
        rest = {name: value for name, value in expected.items() if name != off}
        torch.testing.assert_close(losses(LossSettings(**{off: False}), *inputs), rest)


@pytest.mark.parametrize("eta", [0.0, 1.0])
def test_ddim_keeps_to_the_noise_levels_of_training_given_the_true_labels(eta):
    labels, steps = torch.zeros(20_000, dtype=torch.long), ddim_steps(6, eta)
    noisy, clean = torch.randn(len(labels), 2), torch.tensor([0.5, -0.5])
    for step in steps:
        trained_on = noised(labels, labels + step.level, torch.randn_like(noisy), 0.5)
        torch.testing.assert_close(
            *(torch.std_mean(x, 0) for x in (noisy, trained_on)), atol=0.03, rtol=0
        )
        noisy = step.noisy * noisy + step.clean * clean + step.fresh * torch.randn_like(noisy)
    assert (noisy == clean).all()
    assert [step.level for step in ddim_steps(1000, eta)] == [*range(len(SIGNAL_SHARE))][::-1]


def test_dropout_drops_its_share_and_keeps_the_mean():
    kept = dropout(torch.ones(333, 301), 0.3)
    assert (kept == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert kept.mean() == pytest.approx(1, abs=0.01)

    layer, packing, features = FeatureInput(SMALL), Packing([4] * 4000, CPU), torch.randn(4, 5)
    layer.mean += 0.3
    layer.spread *= 2
    dropped = layer(features.expand(4000, 4, 5), packing).view(4000, 4, -1)
    whole = layer.eval()(features[None], Packing([4], CPU))
    torch.testing.assert_close(dropped.mean(0), whole, atol=0.06, rtol=0)
    assert dropped.std(0).min() > 0.05


def test_a_training_step_runs_in_mixed_precision():
    module = actions.Module(actions.Settings(SMALL))
    targets = ActionExamples(SMALL, ExampleSettings(["none"])).targets(
        np.arange(30) // 10, np.random.default_rng(0)
    )
    batch = {name: torch.as_tensor(array)[None] for name, array in targets.items()}
    with torch.autocast("cpu", torch.bfloat16):
        loss = sum(module.losses({"features": torch.randn(1, 30, 5), **batch}).values())
    loss.backward()
    assert all(p.grad.isfinite().all() and p.grad.any() for p in module.parameters())
