"""The `showonce` command. A subcommand is imported only when it is run."""

import gc
import sys
from collections.abc import Callable, Sequence
from importlib import import_module

from ..core.errors import ShowonceError
from ..core.provenance import code_version

COMMANDS = {
    "generate": (".generate", "render a data set"),
    "import": (".import_data", "make a data set from your labelled photos or videos"),
    "label": (".label", "label your own photos and videos on a local page"),
    "features": (".features", "write the features of videos as .npy files"),
    "inspect": (".inspect", "count and verify a data set, and draw a contact sheet"),
    "segment": (".segment", "find the object of one photo in another"),
    "plan": (".plan", "read a plan from a clip of a person moving objects"),
    "place": (".place", "find, in a new photo, the bin that three keyframes show"),
    "actions": (".actions", "label each frame of a video with an action"),
    "score": (".score", "compare predicted frame labels with true ones"),
    "calibrate": (".calibrate", "find a camera's intrinsics and its place on the robot"),
    "doctor": (".doctor", "check a rig without moving it"),
    "teach": (".teach", "record a demonstration on a rig"),
    "rehearse": (".rehearse", "start a simulated robot that the real drivers can reach"),
    "conform": (".conform", "check a rig's drivers against the driver contract"),
    "train": ("..train", "train a network on a data set"),
    "evaluate": ("..evaluate", "run trials of a policy, or score weights on a data set"),
    "sweep": (".sweep", "run a W&B sweep file with no server, and rank its runs"),
    "study": (".study", "run a paper's study or your own, and write its tables and plots"),
    "workspace": (".workspace", "save each model's panels as a W&B workspace"),
    "export": (".export", "write weights as safetensors with their config, or as ONNX"),
    "download": (".download", "cache every pretrained model, for a machine with no internet"),
}


def run(command: Callable[[Sequence[str]], None]) -> int:
    """Runs a command on the process's arguments, and returns the exit code."""
    gc.set_threshold(20_000)  # the default spends a second on seeking cycles while torch loads
    try:
        command(sys.argv[1:])
    except (ShowonceError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    return 0


def dispatch(argv: Sequence[str]) -> None:
    name = argv[0] if argv else "--help"
    if name in ("-h", "--help"):
        print("Usage: showonce COMMAND [key=value ...] [config=FILE] [--help]\n")
        for command, (_, summary) in COMMANDS.items():
            print(f"  {command:<10} {summary}")
    elif name == "--version":
        print(code_version())
    elif name in COMMANDS:
        import_module(COMMANDS[name][0], __package__).main(argv[1:])
    else:
        raise ShowonceError(f"There is no command {name}. Choose from {', '.join(COMMANDS)}.")


def main() -> int:
    return run(dispatch)
