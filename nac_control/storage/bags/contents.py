"""What a pass over a bag has found so far."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(eq=False, slots=True)
class Topic:
    name: str
    type: str
    wanted: bool  # the payloads of other topics are counted, never copied or decoded
    count: int = 0
    definition: str = ""  # of its type, if the bag has it


Message = tuple[Topic, int, bytes]
"""Topic, arrival at the recorder in nanoseconds, payload."""


@dataclass
class Contents:
    wants: Callable[[str, str], bool]  # given a topic's name and type
    topics: dict[tuple[str, str], Topic] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # every reason why messages may be missing
    first_ns: int = 2**64
    last_ns: int = 0

    def topic(self, name: str, kind: str, definition: str) -> Topic:
        topic = self.topics.setdefault((name, kind), Topic(name, kind, self.wants(name, kind)))
        topic.definition = topic.definition or definition
        return topic

    def cover(self, first_ns: int, last_ns: int) -> None:
        self.first_ns, self.last_ns = min(self.first_ns, first_ns), max(self.last_ns, last_ns)

    @property
    def seconds(self) -> float:
        return max(self.last_ns - self.first_ns, 0) / 1e9

    @property
    def counts(self) -> dict[str, int]:
        """Messages read, for each topic that has any."""
        counts: dict[str, int] = {}
        for (name, _), topic in sorted(self.topics.items()):
            if topic.count:
                counts[name] = counts.get(name, 0) + topic.count
        return counts
