"""The settings that choose devices and precision. Importing this loads no torch."""

from dataclasses import dataclass

from ..configs.loader import check_choice, check_range


@dataclass
class HardwareSettings:
    accelerator: str = "auto"  # cpu or cuda; auto takes a GPU if there is one
    precision: str = "auto"  # mixed on a GPU or a CPU with bf16; gpu-mixed: on a GPU only
    threads: int | None = None  # of torch, in each process; default: they share the cores

    def __post_init__(self) -> None:
        check_choice("trainer.accelerator", self.accelerator, ("auto", "cpu", "cuda"))
        precisions = ("auto", "gpu-mixed", "32", "32-true", "bf16-mixed", "16-mixed")
        check_choice("trainer.precision", self.precision, precisions)
        check_range("trainer.threads", self.threads, 1, 1024)


@dataclass
class ParallelSettings(HardwareSettings):
    devices: int = 1  # processes on each machine: one per GPU, or several on its CPU
    num_nodes: int = 1  # machines; over 1 needs launcher=slurm, srun or torchrun

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("trainer.devices", self.devices, 1, 256)
        check_range("trainer.num_nodes", self.num_nodes, 1, 4096)

    @property
    def processes(self) -> int:
        return self.devices * self.num_nodes
