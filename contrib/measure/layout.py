"""Describes the number of hosts and of ranks on each host."""

import argparse
import re
from dataclasses import dataclass

from .system import CONTRIB, count_cores


@dataclass(frozen=True)
class Layout:
    ranks_per_host: tuple[int, ...]

    @staticmethod
    def parse(text: str) -> Layout:
        """Parse HOSTSxRANKS, or per-host rank counts joined by "+". An argparse type."""
        number = "[1-9][0-9]{0,3}"
        if match := re.fullmatch(f"({number})x({number})", text):
            return Layout((int(match[2]),) * int(match[1]))
        if re.fullmatch(rf"{number}(\+{number})+", text):
            return Layout(tuple(int(ranks) for ranks in text.split("+")))
        raise argparse.ArgumentTypeError(f"{text!r} is not a layout such as 4x8 or 3+1+4")

    def __str__(self) -> str:
        if len(set(self.ranks_per_host)) == 1:
            return f"{self.hosts}x{self.ranks_per_host[0]}"
        return "+".join(str(ranks) for ranks in self.ranks_per_host)

    @property
    def hosts(self) -> int:
        return len(self.ranks_per_host)

    @property
    def ranks(self) -> int:
        return sum(self.ranks_per_host)

    @property
    def oversubscribed(self) -> bool:
        return self.ranks > count_cores()

    @property
    def label(self) -> str:
        return f"{self} oversubscribed" if self.oversubscribed else str(self)

    @property
    def bindable(self) -> bool:
        """Whether ranks can be bound to distinct cores. Test hosts would bind to the same ones."""
        return self.hosts == 1 and not self.oversubscribed

    @property
    def host_slots(self) -> list[str]:
        return [f"h{host}:{ranks}" for host, ranks in enumerate(self.ranks_per_host, 1)]

    @property
    def command_prefix(self) -> list[str]:
        """The arguments to prepend to a launcher command to create the test hosts."""
        return [str(CONTRIB / "test-hosts"), str(self.hosts)] if self.hosts > 1 else []
