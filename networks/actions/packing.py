"""A batch's videos laid end to end, so that no work is spent on padding and none can leak in."""

import warnings
from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


class Packing:
    """Where each video lies among the N frames of a batch."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self.lengths = list(lengths)
        counts = torch.tensor(self.lengths, device=device)
        self.video = torch.repeat_interleave(counts)  # (N,): whose frame it is
        self.frame = torch.arange(len(self.video), device=device)
        self.place = self.frame - (counts.cumsum(0) - counts)[self.video]  # within its video
        self.length = counts[self.video]  # of its video
        self._windows: dict[tuple[int, int], Window] = {}

    def pack(self, padded: Tensor) -> Tensor:
        """(B, T, …) to (N, …)."""
        return padded[self.video, self.place]

    def pad(self, packed: Tensor) -> Tensor:
        """(N, …) to (B, T, …), with zeros after each video's end."""
        return pad_sequence(list(packed.split_with_sizes(self.lengths)), batch_first=True)

    def window(self, size: int, dilation: int) -> Window:
        key = (size, min(dilation, max(self.lengths)))  # any wider reaches no other frame either
        if key not in self._windows:
            self._windows[key] = Window(self, *key)
        return self._windows[key]


class Window:
    """For each frame, the K evenly spaced frames around it. Tables are (N, K)."""

    def __init__(self, packing: Packing, size: int, dilation: int) -> None:
        self.size = size
        self.reach = size // 2 * dilation
        frame, place = packing.frame[:, None], packing.place[:, None]
        self.taps = torch.arange(size, device=frame.device)
        offsets = self.taps * dilation - self.reach
        inside = (offsets >= -place) & (offsets < packing.length[:, None] - place)
        self.inside = inside.float()  # 1 where a tap lies in the frame's own video, else 0
        self.neighbours = frame + offsets * inside  # a tap outside points at the frame itself
        self.barrier = torch.where(inside, 0.0, -torch.inf).T.contiguous()  # (K, N), for scores
        self._band = _band(frame + (offsets + self.reach), len(frame) + 2 * self.reach)

    def dots(self, own: Tensor, others: Tensor) -> Tensor:
        """(K, N): each row of `own` times the rows of `others` in its window, both (N, C)."""
        padded = torch.nn.functional.pad(others, (0, 0, self.reach, self.reach))
        dots: Tensor = torch.sparse.sampled_addmm(self._band, own, padded.T, beta=0).values()
        return dots.view(-1, self.size).T

    def sums(self, weights: Tensor, rows: Tensor) -> Tensor:
        """(N, C): the sum of the `rows` in each frame's window, with these (N, K) weights."""
        return weighted_rows(self.neighbours, weights, rows)

    def received(self, given: Tensor) -> Tensor:
        """(N, K): what each frame gets from its neighbours, if `given` is what each gives them."""
        return given.flatten().index_select(0, self._opposite).view_as(given) * self.inside

    @cached_property
    def _opposite(self) -> Tensor:
        return (self.neighbours * self.size + self.taps.flip(0)).flatten()

    @cached_property
    def projections(self) -> Tensor:
        """(N, 2K): the convolution's terms, then the values, as rows of a layer's projections."""
        first = self.neighbours * (self.size + 3)
        return torch.cat([first + self.taps, first + self.size], 1)

    @cached_property
    def gradients(self) -> Tensor:
        """(N·(K + 3),): where to find the gradient of each row of a layer's projections.

        They lie in a stack of N rows each for the output, values, queries and keys, then a row of
        zeros. Term k has the output's at the frame whose tap k lands on it, if there is one.
        """
        count, own = len(self.inside), self.neighbours[:, self.size // 2, None]
        readers = torch.where(self.inside > 0, self.neighbours, 4 * count).flip(1)
        return torch.cat([readers, own + count, own + 2 * count, own + 3 * count], 1).flatten()


def weighted_rows(indices: Tensor, weights: Tensor, rows: Tensor) -> Tensor:
    """out[n] = Σ_k weights[n, k] · rows[indices[n, k]], with no copy of the chosen rows."""
    return torch.nn.functional.embedding_bag(indices, rows, mode="sum", per_sample_weights=weights)


def _band(columns: Tensor, width: int) -> Tensor:
    """A sparse matrix with entries at these columns of each row."""
    count, size = columns.shape
    starts = torch.arange(count + 1, device=columns.device) * size
    zeros = torch.zeros(columns.numel(), device=columns.device)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse ")  # torch's notices that CSR is in beta
        return torch.sparse_csr_tensor(
            starts, columns.flatten(), zeros, (count, width), device=columns.device
        )
