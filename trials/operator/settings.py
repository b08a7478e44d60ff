"""Settings of the operator's station."""

from dataclasses import dataclass

from ...configs.loader import check_range

MOVES = ("hand", "keys", "pendant")  # the ways in which an operator can move the arm


@dataclass
class PreviewSettings:
    terminal: bool = True  # draw the live picture in the terminal
    page: bool = True  # serve it at full size, to this machine only
    port: int = 0  # of that page; 0 takes a free one

    def __post_init__(self) -> None:
        check_range("preview.port", self.port, 0, 65535)
