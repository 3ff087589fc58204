"""The user's own networks and functions, as the measures of an analysis."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from lensfind_core.analysis.results import TEXT_LETTERS, Column
from lensfind_core.analysis.spec import Analysis, Measured, Plan, Run, Values
from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.errors import LensfindError, UnreadableError, reason
from lensfind_core.runtime.arrays import AnyArray, Floats, Pixels
from lensfind_core.runtime.offline import import_onnx_runtime
from lensfind_core.sources.source import Source
from lensfind_core.tables.table import MODEL_KEY

ONNX_SUFFIX = ".onnx"
EXAMPLES = 5  # objects, on which a network or a function is tried before the run
FLOAT_TYPES = {
    f"tensor({name})": kind
    for name, kind in {"float": "f4", "double": "f8", "float16": "f2"}.items()
}
BatchFunction = Callable[[Pixels], Any]
CutoutFunction = Callable[[Cutout], Any]


@dataclass
class OnnxNetwork:
    """A network in an ONNX file, as a function of a batch. Only a user's own request makes one."""

    path: Path

    def __getstate__(
        self,
    ) -> dict[str, Any]:  # a worker gets the network, and need not have the file
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def __call__(self, batch: Pixels) -> AnyArray:
        """Return the network's first output of floats, in as many steps as its input needs."""
        (given,) = self._session.get_inputs()
        output = next(one.name for one in self._session.get_outputs() if one.type in FLOAT_TYPES)
        step = self._shape[0] or len(batch)
        padded = np.resize(batch, (len(batch) + -len(batch) % step, *batch.shape[1:]))
        padded = padded.astype(FLOAT_TYPES[given.type], copy=False)
        try:
            parts = [
                self._session.run([output], {given.name: some})[0]
                for some in np.split(padded, len(padded) // step)
            ]
        except Exception as error:  # ONNX Runtime's errors have no common class
            raise LensfindError(
                f"{self.path} fails on pixels of the shape {batch.shape} ({reason(error)}); "
                "export it for data of this size."
            ) from error
        return np.concatenate([np.atleast_1d(part) for part in parts])[: len(batch)]

    def input_of(self, cutout: Cutout) -> Pixels:
        """Return the middle of a cutout, as large as the network's input."""
        _, bands, *sides = self._shape
        count, height, width = cutout.pixels.shape
        rows, columns = sides[0] or height, sides[1] or width
        if bands not in (None, count):
            raise UnreadableError(f"has {count} bands, and the network's second axis takes {bands}")
        if rows > height or columns > width:
            raise UnreadableError(
                f"has {width} × {height} pixels, and the network takes {columns} × {rows}"
            )
        bottom, left = (height - rows) // 2, (width - columns) // 2
        return cutout.pixels[:, bottom : bottom + rows, left : left + columns]

    @cached_property
    def model(self) -> bytes:
        """The network, with any weights that are in files beside it."""
        import onnx

        try:
            return bytes(onnx.load(os.fspath(self.path), format="protobuf").SerializeToString())
        except Exception as error:  # protobuf's and onnx's, and OSError
            raise LensfindError(
                f"Cannot read {self.path} ({reason(error)}); give an ONNX file."
            ) from error

    @cached_property
    def _session(self) -> Any:
        runtime = import_onnx_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4  # batches fill the cores
        model = self.model
        try:
            session = runtime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise LensfindError(
                f"Cannot load {self.path} ({reason(error)}); export it again."
            ) from error
        inputs = [(one.type in FLOAT_TYPES, len(one.shape)) for one in session.get_inputs()]
        if inputs != [(True, 4)] or not any(
            one.type in FLOAT_TYPES for one in session.get_outputs()
        ):
            raise LensfindError(
                f"{self.path} must take one array of floats, of the shape (object, band, y, x), and "
                "give floats; export it so, or call it in a Python function."
            )
        return session

    @cached_property
    def _shape(self) -> list[int | None]:
        """The size of each axis of the input, where it is fixed."""
        sizes = self._session.get_inputs()[0].shape
        return [size if isinstance(size, int) and size > 0 else None for size in sizes]


def as_ranker(given: Any) -> Any:
    """Return what a user has given to rank with; for the path of an ONNX file, its network."""
    is_onnx = isinstance(given, str | os.PathLike) and Path(given).suffix.lower() == ONNX_SUFFIX
    return OnnxNetwork(Path(given).absolute()) if is_onnx else given


def ranking_plan(cutouts: Cutouts, function: BatchFunction, version: str | None) -> Plan:
    """Return the plan that scores with a function of a batch of pixels, or with a network."""
    if not isinstance(function, OnnxNetwork):
        run = _run_of(function, version)
        return Plan(run, partial(_score_batch, function, _whole), in_caller=True)
    problems = []
    for example in cutouts.examples(EXAMPLES):
        try:
            function.input_of(example)
        except UnreadableError as error:
            problems.append(f"{example.id} {error}")
        else:
            break
    else:
        raise LensfindError(
            f"{function.path} does not fit this data: {problems[0]}; choose `bands` or `size_pix`, "
            "or prepare the pixels in a Python function."
        )
    with function.path.open("rb") as file:
        checksums = {MODEL_KEY: hashlib.file_digest(file, "sha256").hexdigest()}
    title, key = f"network {function.path.name}", hashlib.sha256(function.model).hexdigest()[:16]
    run = Run(key=key, external=True, title=title, summary=title, checksums=checksums)
    return Plan(run, partial(_score_batch, function, function.input_of))


def _run_of(function: Callable[..., Any], version: str | None) -> Run:
    """Nothing tells when a function has changed, so its results are kept only under a version."""
    title = f"function {getattr(function, '__name__', type(function).__name__)}"
    title += "" if version is None else f", version {version}"
    return Run(key="" if version is None else title, external=True, title=title, summary=title)


def _whole(cutout: Cutout) -> Pixels:
    return cutout.pixels


def _score_batch(
    function: BatchFunction,
    input_of: Callable[[Cutout], Pixels],
    cutouts: Cutouts,
    ids: Sequence[str],
    _: Values,
) -> Measured:
    infos, by_shape = [], defaultdict[tuple[int, ...], dict[int, Pixels]](dict)
    for at, (info, cutout) in enumerate(map(cutouts.read, ids)):
        try:
            if cutout:
                pixels = input_of(cutout)
                by_shape[pixels.shape][at] = pixels
        except UnreadableError as error:
            info = info._replace(problem=str(error))
        infos.append(info)
    scores = np.full(len(ids), np.nan)
    for some in by_shape.values():
        batch = np.array(list(some.values()), np.float32)
        batch[np.isnan(batch)] = 0
        scores[list(some)] = _last_column(function(batch), len(batch))
    for at in np.flatnonzero(~np.isfinite(scores)).tolist():
        infos[at] = infos[at]._replace(problem=infos[at].problem or f"was scored {scores[at]}")
    return Measured(infos, {"score": np.where(np.isfinite(scores), scores, np.nan)})


def _last_column(output: Any, count: int) -> Floats:
    try:
        values = np.atleast_1d(np.asarray(output, np.float64))
    except (TypeError, ValueError, RuntimeError) as error:
        raise LensfindError(
            f"The model gave no numbers ({reason(error)}); return an array."
        ) from error
    if count == 1 and values.ndim == 1:  # as after squeeze()
        values = values[None]
    if (
        len(values) != count
        or not values.size
        or values.size != count * max(values.shape[1:], default=1)
    ):
        raise LensfindError(
            f"The model gave the shape {values.shape} for {count} objects; return a number, or a "
            "row of numbers, for each."
        )
    return values.reshape(count, -1)[:, -1]


def _function_plan(
    _: Source, cutouts: Cutouts, function: CutoutFunction, version: str | None
) -> Plan:
    """Find the columns by a trial. An error on all the first objects is one of the function."""
    errors, samples = [], dict[str, Any]()
    for example in cutouts.examples(EXAMPLES):
        try:
            values = _named(function(example))
        except Exception as error:
            errors.append(error)
        else:
            samples = {name: value for name, value in samples.items() if value is not None}
            samples = dict(values) | samples
            if all(value is not None for value in samples.values()):
                break
    if not samples:
        raise (
            errors[0]
            if errors
            else LensfindError("The function gave no column; return a dict of values.")
        )
    columns = tuple(_column_for(name, value) for name, value in samples.items())
    return Plan(
        _run_of(function, version), partial(_apply, function, columns), columns, in_caller=True
    )


def _named(result: Any) -> Mapping[str, Any]:
    return (
        {str(name): value for name, value in result.items()}
        if isinstance(result, Mapping)
        else {"value": result}
    )


def _column_for(name: str, value: Any) -> Column:
    if name in ("id", "problem"):
        raise LensfindError(f"The table has a column {name} already; give that value another name.")
    cell = np.asarray(np.nan if value is None else value)
    if cell.dtype.kind not in "biufU" or (cell.dtype.kind == "U" and cell.ndim):
        raise LensfindError(
            f"The function gave {value!r:.40} as {name}; give a number, an array or text."
        )
    kind = {"b": "?", "U": f"U{TEXT_LETTERS}"}.get(cell.dtype.kind, "f8")
    return Column(name, "", str(getattr(value, "unit", "")), kind=kind, shape=cell.shape)


def _apply(
    function: CutoutFunction,
    columns: Sequence[Column],
    cutouts: Cutouts,
    ids: Sequence[str],
    _: Values,
) -> Measured:
    infos, cells = [], {column.name: column.blank(len(ids)) for column in columns}
    for at, (info, cutout) in enumerate(map(cutouts.read, ids)):
        try:
            values = _named(function(cutout)) if cutout else {}
        except Exception as error:  # one odd object must not end a run over a survey
            info, values = info._replace(problem=f"{type(error).__name__}: {reason(error)}"), {}
        infos.append(info)
        for name, value in values.items():
            if value is not None:
                cells[name][at] = _cell(name, value, columns, info.id)
    return Measured(infos, cells)


def _cell(name: str, value: Any, columns: Sequence[Column], object_id: str) -> Any:
    """Return a value in the unit of its column, or refuse one that the column cannot hold."""
    column, found = (
        next((one for one in columns if one.name == name), None),
        _column_for(name, value),
    )
    fits = (
        column
        and found.shape == column.shape
        and found.kind in (column.kind, "?" if column.kind == "f8" else "")
    )
    if not (column and fits) or (isinstance(value, str) and len(value) > TEXT_LETTERS):
        raise LensfindError(
            f"The function gave {value!r:.40} as {name} for {object_id}, unlike for the first object; "
            f"give each the same names, kinds and shapes, and text of up to {TEXT_LETTERS} letters."
        )
    return value.to_value(column.unit) if found.unit else value


OWN_FUNCTION = Analysis(name="function", stage="Analysing", columns=(), load=_function_plan)
