"""What a GPU would ask of the models, as far as a CPU can tell."""

import pytest
import torch

from showonce.datamodules.data_sets import DataSets
from showonce.experiments.hardware import chosen_precision
from showonce.experiments.models import MODELS
from showonce.experiments.train_settings import read_train_settings
from showonce.networks.meta.layers import KernelAttention

SMALL_META = "module.network.width=8 module.network.width_px=64 module.network.height_px=64"


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("preset", ["cpu", "gpu"])
@pytest.mark.parametrize(("has_bf16", "precision"), [(True, "bf16-mixed"), (False, "16-mixed")])
def test_any_gpu_gets_mixed_precision(monkeypatch, model, preset, has_bf16, precision):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: has_bf16)
    _, settings = read_train_settings([f"model={model}", f"preset={preset}", "data=d", "out=o"])
    assert chosen_precision(settings.trainer) == precision


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((model, "preset=smoke") for model in ("segmenter", "servoer", "actions", "meta")),
        ("matcher", "preset=smoke module.objects_per_scene=1"),
        ("meta", f"preset=paper {SMALL_META} loader.workers=0"),
    ],
)
def test_float16_gives_the_gradient_of_float32_and_no_tensor_assumes_a_device(
    small_data, name, options
):
    argv = [f"model={name}", f"data={small_data(name)}", "out=o", "loader.batch_size=2"]
    model, settings = read_train_settings([*argv, *options.split()])
    sets = DataSets.open(settings.data)
    completed = model.settings_for_data(settings.module, sets, "train")
    batch = next(iter(model.data(completed, sets, settings.loader).train_dataloader()))
    torch.manual_seed(0)
    module, gradients = model.module(completed, None), []
    module.log = lambda *_, **__: None
    for mixed in (False, True):
        torch.manual_seed(0)
        getattr(module, "_memory", []).clear()
        # A tensor made with no device lands on "meta", and fails as the CPU's would on a GPU.
        with torch.autocast("cpu", torch.float16, enabled=mixed), torch.device("meta"):
            loss = module.training_step(batch)
        loss = loss["loss"] if isinstance(loss, dict) else loss
        learned = [parameter for parameter in module.parameters() if parameter.requires_grad]
        parts = torch.autograd.grad(loss, learned, materialize_grads=True)
        gradients.append(torch.cat([part.flatten() for part in parts]))
    assert torch.cosine_similarity(*gradients, dim=0) > 0.98


def test_attention_over_many_cells_does_not_overflow_float16():
    torch.manual_seed(0)
    attention, cells = KernelAttention(96), torch.randn(1, 7000, 96) + 1
    with torch.autocast("cpu", torch.float16):
        mixed = attention(cells)
    torch.testing.assert_close(mixed, attention(cells))
