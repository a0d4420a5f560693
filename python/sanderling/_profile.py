"""Where a Session's time goes."""

from dataclasses import dataclass, field
from functools import cached_property

from sanderling import _native as native
from sanderling._events import StepInfo, ThreadSpan


@dataclass(frozen=True, kw_only=True)
class Timing:
    """Of the time taken in one run."""

    median_ms: float
    mean_ms: float
    min_ms: float
    p10_ms: float
    p90_ms: float
    max_ms: float


@dataclass(frozen=True, kw_only=True)
class StepProfile:
    """One step, over all the profiled runs."""

    info: StepInfo
    """With the shapes that it had last."""
    count: int
    """Of executions. In a loop, a run has several."""
    timing: Timing
    share: float
    """Of the time that all steps took, from 0 to 1."""
    estimated_share: float
    """The same, as FLOPs and bytes alone would have it."""
    gflops: float
    """Achieved, in billions of operations a second."""


@dataclass(frozen=True, kw_only=True)
class ProfileTotal:
    """The steps whose first source operator has some type, or lies in some module."""

    name: str
    steps: int
    mean_ms: float
    """In one run."""
    share: float


@dataclass(frozen=True, kw_only=True)
class TimelineEntry:
    """One thread's work on one execution of a step."""

    step: int
    """Its place in `Profile.steps`."""
    run: int
    """Counted from 0 among the profiled runs."""
    span: ThreadSpan


@dataclass(frozen=True, kw_only=True, eq=False)
class Profile:
    """What `Session.profile` gives. Later runs do not change it."""

    model: str
    """The file's name, if it has one."""
    instruction_set: str
    threads: int
    runs: int
    total: Timing
    by_type: tuple[ProfileTotal, ...] = field(repr=False)
    """The slowest first."""
    by_module: tuple[ProfileTotal, ...] = field(repr=False)
    """The slowest first. A module's total includes the modules inside it."""
    _native: native.Profile = field(repr=False)

    @cached_property
    def steps(self) -> tuple[StepProfile, ...]:
        """In the order in which they first ran."""
        return self._native.steps()

    @cached_property
    def timeline(self) -> tuple[TimelineEntry, ...]:
        """The latest runs, thread by thread. A loop's span encloses those of its steps."""
        return self._native.timeline()

    def to_table(self, rows: int = 0) -> str:
        """For a terminal: the `rows` slowest steps, or all for 0, and the totals."""
        return self._native.to_table(rows)

    def to_json(self) -> str:
        """What `sanderling profile --json` prints."""
        return self._native.to_json()

    def to_trace(self) -> str:
        """The timeline in Chrome's trace format, which Perfetto opens."""
        return self._native.to_trace()

    def to_html(self) -> str:
        """One page that needs no other file and no network."""
        return self._native.to_html()

    def __str__(self) -> str:
        return self.to_table()
