"""A trained artifact filter or star classifier, and its file."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from lensfind_core.analysis.checksums import loaded_from
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.calibration import chance
from lensfind_core.migrations.models import load_model
from lensfind_core.runtime.arrays import AnyArray, Floats
from lensfind_core.runtime.batches import Work, in_batches
from lensfind_core.runtime.files import PathLike
from lensfind_core.runtime.modelfile import damaged, write_model
from lensfind_core.screening.committee import Member, mean_logits
from lensfind_core.screening.morphology import Morphology
from lensfind_core.screening.parameters import Parameter, values_of
from lensfind_core.screening.questions import Question
from lensfind_core.screening.seeing import DESIGNS
from lensfind_core.tables.table import Table
from lensfind_resources import path_of

ROWS_AT_ONCE = 4096
ABOUT = ("summary", "design", "keep", "pixel_scale_arcsec", "any_survey")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Classifier:
    """Gives each detection the probability of being real, or of being a star."""

    question: Question
    summary: str
    parameters: list[Parameter]
    design: str
    members: dict[str, list[Member]]  # of its design, and "single" for rows with no seeing
    held_out: Floats  # the sorted probabilities of real objects, from networks that never saw them
    keep: float = 0.99
    morphology: Morphology | None = None  # how it measures cutouts; None if it learnt from a table
    pixel_scale_arcsec: float | None = None  # of the cutouts that it learnt from
    any_survey: bool = False  # so that data of unknown pixel scale cannot be taken to have that one

    def __repr__(self) -> str:
        return f"<model for {self.question.name}: {self.summary}>"

    @property
    def on_cutouts(self) -> bool:
        """Whether it measures cutouts itself, and takes no table of parameters."""
        return self.morphology is not None

    @cached_property
    def id(self) -> str:
        """A name that differs between any two classifiers."""
        return hashlib.sha256(b"".join(a.tobytes() for a in self._arrays().values())).hexdigest()[
            :16
        ]

    def threshold(self, keep: float | None = None) -> float:
        """Return the probability below which at most ``1 - keep`` of real objects fall.

        It is at most one half: nothing is rejected that is more likely real than not.
        """
        lost = int((1 - (keep or self.keep)) * (len(self.held_out) + 1) + 1e-9)
        return min(float(self.held_out[np.clip(lost - 1, 0, len(self.held_out) - 1)]), 0.5)

    def chances(self, table: Table, seeing_arcsec: Floats) -> Floats:
        """Return the probability of each row of a table of parameters; NaN if all are blank."""
        values, seeing = self._read(table, seeing_arcsec)
        return self._chances(values, seeing, range(len(table)))

    def all_chances(self, table: Table, seeing_arcsec: Floats) -> Work[Floats]:
        """Return what `chances` does, in batches on every core."""
        values, seeing = self._read(table, seeing_arcsec)
        found = np.empty(len(table))
        for progress, some in in_batches(
            "Screening",
            lambda rows: self._chances(values, seeing, rows),
            range(len(table)),
            size=ROWS_AT_ONCE,
        ):
            found[progress.done - len(some) : progress.done] = some
            yield progress
        return found

    def save(self, path: PathLike) -> None:
        """Write the model file."""
        record = {name: getattr(self, name) for name in (*ABOUT, "parameters")}
        record["morphology"] = self.morphology and asdict(self.morphology)
        write_model(Path(path), self.question.kind, record, self._arrays())

    @classmethod
    def load(cls, path: Path, question: Question) -> Self:
        """Read a model file."""
        record, arrays = load_model(path, question.kind)
        try:
            held_out, parts = (
                arrays.pop("held_out"),
                defaultdict[tuple[str, str], dict[str, AnyArray]](dict),
            )
            for name, array in arrays.items():
                design, fold, field = name.split(".")
                parts[design, fold][field] = array
            members = {
                design: [
                    Member.from_arrays(design, a) for (of, _), a in parts.items() if of == design
                ]
                for design in {"single", record["design"]} & set(DESIGNS)
            }
            made = cls(
                question=question,
                parameters=[Parameter(*parameter) for parameter in record["parameters"]],
                members=members,
                morphology=record["morphology"] and Morphology(**record["morphology"]),
                held_out=held_out,
                **{name: record[name] for name in ABOUT},
            )
            # Whatever does not fit together fails here, and not halfway through a survey.
            made._chances([np.ones(2)] * len(made.parameters), np.array([1, np.nan]), range(2))
            made.threshold()
        except (KeyError, TypeError, ValueError, IndexError, ZeroDivisionError) as error:
            raise damaged(path) from error
        return made

    def _read(self, table: Table, seeing_arcsec: Floats) -> tuple[list[Floats], Floats]:
        """Return the parameters, and the seeing that would be as many pixels wide in training."""
        values = values_of(table, self.parameters)
        if not (self.pixel_scale_arcsec and "pixel_scale" in table.columns):
            return values, seeing_arcsec * (np.nan if self.any_survey else 1)
        factor = self.pixel_scale_arcsec / table.numbers("pixel_scale")
        return values, seeing_arcsec * (factor if self.any_survey else np.nan_to_num(factor, nan=1))

    def _chances(self, columns: list[Floats], seeing: Floats, rows: Sequence[int]) -> Floats:
        part = slice(rows[0], rows[-1] + 1) if rows else slice(0)
        values, seeing = finite([column[part] for column in columns]), seeing[part]
        logits, measured = np.full(len(seeing), np.nan), ~np.isnan(values).all(axis=0)
        informed = ~np.isnan(seeing) & (self.design != "single")
        for design, among in (("single", measured & ~informed), (self.design, measured & informed)):
            if among.any():
                some = values if among.all() else values[:, among]
                logits[among] = mean_logits(self.members[design], some, seeing[among])
        return chance(logits)

    def _arrays(self) -> dict[str, AnyArray]:
        return {"held_out": self.held_out} | {
            f"{design}.{fold}.{name}": array
            for design, members in sorted(self.members.items())
            for fold, member in enumerate(members)
            for name, array in member.arrays().items()
        }


def finite(columns: list[Floats]) -> Floats:
    """Return columns as one array, shape (parameter, row), in which what is infinite is blank."""
    values = np.array(columns, np.float64)
    values[np.isinf(values)] = np.nan
    return values


def shipped_path(question: Question) -> Path:
    """Return the file of the model that comes with lensfind."""
    return path_of(f"{question.name}.lfmodel")


def load(question: Question, model: Classifier | PathLike | None = None) -> Classifier:
    """Return the model in a file, or else the shipped one."""
    if not isinstance(model, Classifier):
        path = Path(model or shipped_path(question))
        return loaded_from(path, Classifier.load(path, question))
    if model.question != question:
        raise LensfindError(f"That is a {model.question.kind} model; give a {question.kind} model.")
    return model
