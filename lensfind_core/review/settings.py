"""How a review is shown. Settings are saved with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from lensfind_core.analysis.spec import Run
from lensfind_core.display.picture import Stretch
from lensfind_core.review.marks import GRADE_NAMES
from lensfind_core.runtime.records import from_record

ORDERS = ("score", "name", "shuffle", "column", "likeness", "listed")
TRIAL = "burnout trial"
MAX_GRID = 40
MAX_BURNOUT = 32.0
MAX_ZOOM = 16.0


@dataclass(frozen=True, kw_only=True)
class Order:
    """Which objects are shown, and in what order."""

    by: str = "score"
    column: str = ""
    descending: bool = True  # for a column
    seed: int = 0
    top: int | None = None
    where: str = ""  # a cut on the columns
    picked: str = ""  # the title of the objects that were picked from a plot, if only they show
    rejected: str = "hide"  # what screening rejects: "hide", "show" or "only"

    def __post_init__(self) -> None:
        if self.by not in ORDERS:
            raise ValueError(f"by must be one of {ORDERS}, got {self.by!r}")
        if self.top is not None and self.top < 1:
            raise ValueError(f"top must be positive, got {self.top}")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Everything about a review but its grades."""

    columns: int = 8
    rows: int = 4
    stretch: Stretch = field(default_factory=Stretch)
    burnout: float = 1.0
    order: Order = field(default_factory=Order)
    ranking: str = ""  # the attached column that ranks, in place of the finder
    show_scores: bool = True
    shown_column: str = ""
    analyses: Mapping[str, Run] = field(default_factory=dict)  # by name: those that have run
    finders: Mapping[str, str] = field(
        default_factory=dict
    )  # the title of each key of scores so far
    view: str = "bigeye"
    second_view: str = ""  # beside the first in each cell
    zoom: float = 1.0
    passes: tuple[str, ...] = ("",)  # the first has no name
    # The passes in which only a key changes an earlier grade. In any other, no key means 0.
    keeping_passes: tuple[str, ...] = ()
    pass_name: str = ""
    show_earlier: bool = True  # the grades of earlier passes
    grade_names: tuple[str, ...] = GRADE_NAMES
    practice: bool = False
    mix_hidden: bool = False
    rankings: tuple[str, ...] = ()  # the files that it is compared with
    known: tuple[str, ...] = ()  # catalogues of known lenses
    known_radius_arcsec: float = 5.0
    show_names: bool = True  # of the graders, in a team's review
    truth: str = ""
    base_rate: float | None = None  # the share of lenses, which turns scores into probabilities

    def __post_init__(self) -> None:
        if not (1 <= self.columns <= MAX_GRID and 1 <= self.rows <= MAX_GRID):
            raise ValueError(f"a grid has 1 to {MAX_GRID} a side, got {self.columns}x{self.rows}")
        if not 1 / MAX_BURNOUT <= self.burnout <= MAX_BURNOUT:
            raise ValueError(f"burnout must be within {MAX_BURNOUT} times 1, got {self.burnout}")
        if not 1 <= self.zoom <= MAX_ZOOM:
            raise ValueError(f"zoom must be from 1 to {MAX_ZOOM}, got {self.zoom}")

    @property
    def page_size(self) -> int:
        """The number of cutouts on a full page."""
        return self.columns * self.rows

    @property
    def views(self) -> tuple[str, ...]:
        """What each cell shows, from left to right."""
        return (self.view, self.second_view) if self.second_view else (self.view,)

    @property
    def counted_passes(self) -> list[str]:
        """The passes that are no trials, from the first."""
        return [name for name in self.passes if not is_trial(name)]

    @property
    def earlier_grades_stand(self) -> bool:
        """Whether, in the present pass, only a key changes an earlier grade."""
        return self.pass_name in self.keeping_passes

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """Return the settings that `dataclasses.asdict` gave. Unknown keys are passed over."""
        parts = {
            "stretch": from_record(Stretch, stored.get("stretch", {})),
            "order": from_record(Order, stored.get("order", {})),
            "analyses": {
                name: Run.from_json(run) for name, run in stored.get("analyses", {}).items()
            },
        }
        return from_record(cls, stored | parts)


def is_trial(pass_name: str) -> bool:
    """Tell whether a pass only measures the grader, so that its grades go nowhere else."""
    return pass_name.startswith(TRIAL)
