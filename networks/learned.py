"""A network whose stored weights leave out its frozen backbones, which download by name."""

from collections.abc import Mapping

from torch import Tensor, nn

from ..core.errors import ShowonceError


class Backbone(nn.Module):
    """A part that, when `frozen`, neither learns nor is stored."""

    frozen = False

    def freeze(self) -> None:
        self.frozen = True
        self.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Backbone:
        return super().train(mode and not self.frozen)


class LearnedNetwork(nn.Module):
    def learned_state(self) -> dict[str, Tensor]:
        modules = self.named_modules(remove_duplicate=False)
        frozen = tuple(f"{name}." for name, m in modules if isinstance(m, Backbone) and m.frozen)
        return {
            key: value for key, value in self.state_dict().items() if not key.startswith(frozen)
        }

    def load_learned_state(self, state: Mapping[str, Tensor]) -> None:
        """A checkpoint's state also has the frozen backbones, which are already in place."""
        expected = {key: value.shape for key, value in self.learned_state().items()}
        frozen = self.state_dict().keys() - expected.keys()
        state = {key: value for key, value in state.items() if key not in frozen}
        given = {key: value.shape for key, value in state.items()}
        if differing := sorted(key for key, _ in expected.items() ^ given.items()):
            raise ShowonceError(
                f"The weights do not fit the network's settings, at {differing[0]}."
            )
        self.load_state_dict(state, strict=False)
