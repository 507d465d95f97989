"""Where the learner ends, what traps it and where it is slowest: the story behind a summary."""

import json
from dataclasses import asdict, dataclass, field


@dataclass(frozen=True)
class TrapGroup:
    """Traps whose first grammars share a language."""

    traps: int
    chance: float
    examples: list[int]


@dataclass(frozen=True)
class TrapKind:
    kind: str
    traps: int
    languages: int
    chance: float
    likeliest: list[TrapGroup]


@dataclass(frozen=True)
class Start:
    grammar: int
    success: float
    absorption_mean: float


@dataclass(frozen=True)
class Occupancy:
    grammar: int
    in_goal: bool
    long_run: float
    compatibility: float


@dataclass(frozen=True)
class Account:
    """Chances are for the question's start, and are proved to within 1e-7."""

    endings: dict[str, float]
    traps: list[TrapKind]
    least_successful: list[Start]
    slowest: list[Start]
    # These two are for input that is not pure.
    homes: list[Occupancy] = field(default_factory=list)
    most_compatible: list[Occupancy] = field(default_factory=list)

    def dumps(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def loads(cls, text: str) -> "Account":
        data = json.loads(text)
        kinds = [
            TrapKind(**kind | {"likeliest": [TrapGroup(**group) for group in kind["likeliest"]]})
            for kind in data["traps"]
        ]
        starts = (
            [Start(**start) for start in data[key]] for key in ("least_successful", "slowest")
        )
        homes = (
            [Occupancy(**home) for home in data.get(k, ())] for k in ("homes", "most_compatible")
        )
        return cls(data["endings"], kinds, next(starts), next(starts), *homes)
