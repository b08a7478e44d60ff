"""DRMA-DAML. Axes: T tasks, A adaptations of a task, Q queries, K heads and C channels.

The paper's equations are reconstructed. Head k's features f_k pass through its deblock,
h_k = W_k f_k + b_k. The inner loss is Σ_k λ_k mean(h_k²), and the fusion is Σ_k λ_k h_k. So one
step on W_k adds the demonstrated features to it, and the fusion then answers to their likes.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.func import functional_call, grad, vmap

from ...configs.models.meta import MetaSettings
from ..learned import LearnedNetwork
from .focus import Focus
from .grids import cell_centres, peak, spot
from .layers import Blocks
from .stem import Stem

type Weights = dict[str, Tensor]  # those that adapt, by their names in the network
_FOCUS_CELLS = 9
_DENSE_WIDTH = 200
_BLOCKS = "blocks."


@dataclass(frozen=True)
class Answer:
    grid: tuple[int, ...]  # rows, columns
    logits: Tensor  # (T, A, Q, cells + 1) from the CL head; the last says that nothing matches
    regressed: Tensor  # (T, A or 1, Q, 2): the FCL head's point


class MetaNetwork(LearnedNetwork):
    head_weights: Tensor
    answer_weights: Tensor

    def __init__(self, settings: MetaSettings) -> None:
        super().__init__()
        self.settings = settings
        heads, width = len(settings.head_weights), settings.width
        for name in ("head_weights", "answer_weights"):
            self.register_buffer(name, torch.tensor(getattr(settings, name)), persistent=False)
        if not (settings.fusion or self.adapts_blocks):
            heads = 1  # all share one deblock, or the earlier ones could not reach the answer
        self.stem, self.blocks = Stem(settings), Blocks(settings)
        self.focus = Focus(settings) if settings.focus else None
        # With a bias that opposes the CL kernel, the inner step favours the demonstrated look
        # before any training. With no focus it stays small, or the background would drown the bin.
        self.deblock_weight = nn.Parameter(torch.randn(heads, width, width) / width**0.5)
        self.deblock_bias = nn.Parameter(
            torch.full((heads, width), -10.0 if settings.focus else -1.0)
        )
        self.cl_kernel = nn.Parameter(torch.full((width,), 4.0))
        self.nothing_logit = nn.Parameter(torch.full((1,), 1.0))
        self.fcl = nn.Sequential(
            nn.Linear(2 * width, _DENSE_WIDTH),
            nn.ReLU(),
            nn.Linear(_DENSE_WIDTH, _DENSE_WIDTH),
            nn.ReLU(),
            nn.Linear(_DENSE_WIDTH, 2),
        )
        self.to(memory_format=torch.channels_last)

    @property
    def adapts_blocks(self) -> bool:
        return self.settings.adapts == "blocks"

    def look(self, pictures: Tensor) -> Tensor:
        """What adaptation does not change, for uint8 pictures (…, H, W, 3)."""
        seen: Tensor = self.stem(pictures.flatten(0, -4))
        seen = seen if self.adapts_blocks else self.blocks(seen)
        return torch.unflatten(seen, 0, pictures.shape[:-3])

    def initial_weights(self) -> Weights:
        weights: Weights = {
            "deblock_weight": self.deblock_weight,
            "deblock_bias": self.deblock_bias,
        }
        if self.adapts_blocks:
            weights |= self.blocks.named_parameters("blocks")
        return weights

    def inner_loss(self, weights: Weights, seen: Tensor, shares: Tensor) -> Tensor:
        """For one adaptation. It needs no labels. Each row of `seen` counts by its share."""
        features = self.features(weights, seen)
        cells = features.reshape(len(shares), -1, *features.shape[-2:])
        heads = torch.einsum("npkc,kdc->npkd", cells, weights["deblock_weight"])
        energy = (heads + weights["deblock_bias"]).square().mean((1, 3))
        return shares @ energy @ self.head_weights

    def adapt(self, seen: Tensor, shares: Tensor) -> Weights:
        """One gradient step for each of (T, A), which the outer loss can differentiate."""
        tracking = torch.is_grad_enabled()
        # Lightning tests in inference mode, whose tensors some versions give zero gradients.
        with torch.inference_mode(False), torch.set_grad_enabled(tracking):
            weights = {name: value.clone() for name, value in self.initial_weights().items()}
            examples = (t.flatten(0, 1).to(self.cl_kernel.dtype, copy=True) for t in (seen, shares))
            # Nothing scales this gradient, as the trainer does the outer one, to fit float16.
            with torch.autocast(seen.device.type, enabled=False):
                slopes = vmap(grad(self.inner_loss), (None, 0, 0))(weights, *examples)
        rate, axes = self.settings.step_rate, shares.shape[:2]
        return {n: (weights[n] - rate * slopes[n]).unflatten(0, axes) for n in weights}

    def adapt_at(self, seen: Tensor, points: Tensor, shares: Tensor) -> Weights:
        """With a focus: to one of J points (T, D, J, 2) in each of D demonstrations' first frames.

        `shares` (T, S, D, J) mixes the demonstrations in S ways, so A = S J.
        """
        nearness, cells = spot(points, seen.shape[2:4]).topk(_FOCUS_CELLS)
        index = cells.flatten(2)[..., None].expand(-1, -1, -1, seen.shape[-2:].numel())
        features = (
            seen.flatten(4).flatten(2, 3).gather(2, index).view(*cells.shape, *seen.shape[4:])
        )
        features = features.transpose(1, 2).flatten(2, 3).repeat(1, shares.shape[1], 1, 1, 1)
        shares = (shares[..., None] * nearness[:, None]).transpose(2, 3)
        return self.adapt(features, shares.flatten(1, 2).flatten(2))

    def adapt_to(self, keyframes: Tensor, shares: Tensor) -> Weights:
        """To demonstrations (T, D, 3, H, W, 3) mixed by `shares` (T, D), as a robot does it."""
        if self.focus is None:
            frames = keyframes.shape[2]
            seen = self.look(keyframes.flatten(1, 2))
            return self.adapt(seen[:, None], shares.repeat_interleave(frames, 1)[:, None] / frames)
        return self.adapt_at(*self.focused(keyframes), shares[:, None, :, None])

    def focused(self, keyframes: Tensor) -> tuple[Tensor, Tensor]:
        """What `adapt_at` takes: the first frames as seen, and the focus's points (T, D, 1, 2)."""
        seen = self.look(keyframes[:, :, 0])
        points = peak(self.focus_logits(keyframes, seen).softmax(-1), seen.shape[2:4])[0]
        return seen, points[:, :, None]

    def focus_logits(self, keyframes: Tensor, first_seen: Tensor) -> Tensor:
        """(T, D, cells): where each demonstration put its object."""
        assert self.focus is not None
        frames = keyframes.flatten(0, 1)
        logits: Tensor = self.focus(frames, first_seen.flatten(0, 1), self.stem(frames[:, -1]))
        return logits.view(*keyframes.shape[:2], -1)

    def unadapted(self, tasks: int) -> Weights:
        return {name: p.expand(tasks, 1, *p.shape) for name, p in self.initial_weights().items()}

    def answer(self, weights: Weights, seen: Tensor, regress_all: bool = False) -> Answer:
        """For what `look` made of each task's queries, (T, Q, …).

        The FCL head is costly, so it answers for each task's first adaptation unless told.
        """
        features = self.query_features(weights, seen)
        queries, grid = features.shape[1], tuple(features.shape[2:4])
        matrix = self._fusion(weights["deblock_weight"])
        cells = features.flatten(4).flatten(1, 3)
        # The CL kernel goes into the matrix first: far cheaper than a fused map per adaptation.
        kernel = self.cl_kernel / len(self.cl_kernel)
        logits = torch.unflatten(matrix @ kernel @ cells.mT, 2, (queries, -1))
        chosen = slice(None if regress_all else 1)
        fused = matrix[:, chosen].mT.flatten(1, 2) @ cells.mT
        fused = fused.view(len(cells), -1, len(kernel), *logits.shape[2:])  # (T, A, C, Q, cells)
        if self.settings.target_recognition:
            fused = fused + logits[:, chosen, None]
        keypoints = (fused.softmax(-1) @ (cell_centres(grid, fused) - 0.5)).transpose(2, 3)
        nothing = 10 * self.nothing_logit.expand(*logits.shape[:3], 1)  # scaled, to learn as fast
        return Answer(grid, torch.cat([logits, nothing], 3), self.fcl(keypoints.flatten(3)) + 0.5)

    def head_logits(self, weights: Weights, features: Tensor) -> Tensor:
        """(T, Q, K, H, W): each head's term in the CL head's answer, for the first adaptation."""
        kernels = self._fusion(weights["deblock_weight"])[:, 0] @ self.cl_kernel
        kernels = kernels.view(-1, *features.shape[-2:]) / len(self.cl_kernel)
        return torch.einsum("tqhwkc,tkc->tqkhw", features, kernels)

    def query_features(self, weights: Weights, seen: Tensor) -> Tensor:
        """Each task's queries through its own blocks, if those adapt."""
        if not self.adapts_blocks:
            return seen
        own = {name: value.squeeze(1) for name, value in weights.items()}
        with torch.autocast(seen.device.type, enabled=False):  # adapted weights can be very large
            features: Tensor = vmap(self.features)(own, seen.to(self.cl_kernel.dtype))
        return features

    def features(self, weights: Weights, seen: Tensor) -> Tensor:
        if not self.adapts_blocks:
            return seen
        own = {n.removeprefix(_BLOCKS): w for n, w in weights.items() if n.startswith(_BLOCKS)}
        features: Tensor = functional_call(self.blocks, own, seen)
        return features

    def _fusion(self, deblocks: Tensor) -> Tensor:
        """As one matrix (T, A, K C, C). Its bias would be the same in every cell, so has no say."""
        if self.settings.fusion or not self.adapts_blocks:
            return (self.answer_weights[:, None, None] * deblocks.mT).flatten(2, 3)
        heads, width = deblocks.shape[2:4]
        last = torch.eye(heads * width, dtype=deblocks.dtype, device=deblocks.device)[:, -width:]
        return last.expand(*deblocks.shape[:2], -1, -1)
