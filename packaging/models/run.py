"""One run of the recipe: its settings, its record, and the folder that lets it resume."""

import hashlib
import json
import shutil
import time
import tomllib
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from samples import Samples

import lensfind_core
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.files import replacing
from lensfind_resources import path_of

HERE = Path(__file__).parent
CHUNK = 500  # examples in a file
REPORT_S = 60
# However small the scale is:
MIN_STEPS, MIN_HELD_OUT, MIN_BATCH = 3, 48, 8


@dataclass(frozen=True)
class Run:
    """What all builders share. A result depends on these fields and the code, and nothing else."""

    samples: Samples
    out: Path
    seed: int = 0
    scale: float = 1.0  # multiplies the numbers of examples and of steps
    recipe_path: Path = HERE / "recipe.toml"

    @cached_property
    def recipe(self):
        return tomllib.loads(self.recipe_path.read_text("utf-8"))

    def steps(self, settings):
        return max(round(self.scale * settings["steps"]), MIN_STEPS)

    def batch(self, settings):
        return settings["batch"] if self.steps(settings) > MIN_STEPS else MIN_BATCH

    def record(self, model):
        """Return all that a model depends on. Code and data are given by their SHA-256."""
        return json.loads(self._work(model, "recipe.json").read_text())

    def has_begun(self, model):
        return self._work(model, "recipe.json").exists()

    def begin(self, model, added=()):
        """Write a model's record, or check that it equals that of the run which was stopped."""
        settings = self.recipe[model]
        sets = {name: self.samples.cutouts(name, "train", "study") for name in settings["sets"]}
        record = {
            "seed": self.seed,
            "scale": self.scale,
            "settings": settings,
            "code": _code_digest(),
            "data": {
                name: {"objects": len(cutouts), "pixels": _digest(c.fingerprint for c in cutouts)}
                for name, cutouts in sets.items()
            },
            "added": {some.name: some.record() for some in added},
        }
        if not self.has_begun(model):
            with replacing(self._work(model, "recipe.json")) as scratch:
                scratch.write_text(json.dumps(record, indent=1))
        if changed := [name for name, value in self.record(model).items() if record[name] != value]:
            raise LensfindError(
                f"{self.out} holds a run of {model} that differs in {' and '.join(changed)}; "
                "choose another folder."
            )

    def provenance(self, model, *, real=True):
        """Return a line about a model's data and recipe, which `record` gives in full."""
        record = self.record(model)
        sets = ", ".join([*record["data"], *record["added"]])
        name = _digest([json.dumps(record).encode()])[:8]
        data = f"mocks and the real sets {sets}" if real else "mocks"
        return f"{data} (recipe {name}, seed {self.seed}, scale {self.scale:g})"

    def examples(self, model, thousands, prepare, held_out=0):
        """Return the arrays of a mixture's examples, with the objects along their first axis.

        ``prepare(ingredient, samples, seed)`` returns one example's arrays. With ``held_out``, the
        result is so many thousand other examples of the same mixture.
        """
        factor = 1000 * self.scale
        if held_out:
            factor = max(factor * held_out, MIN_HELD_OUT) / sum(thousands.values())
        counts = {name: max(round(factor * share), 1) for name, share in thousands.items()}
        arrays, done, total = [], 0, sum(counts.values())
        for name, count in counts.items():
            label = f"{name}, held out" if held_out else name
            for start in range(0, count, CHUNK):
                self.report(model, "Making examples", done, total)
                seeds = self.seeds(f"{model} {label}", start, min(start + CHUNK, count))

                def make(name=name, seeds=seeds):
                    made = [prepare(name, self.samples, seed) for seed in seeds]
                    return [np.stack(column) for column in zip(*made, strict=True)]

                chunk = self.cached(model, f"{seeds[0]:x}", make)
                arrays = arrays or [np.empty((total, *a.shape[1:]), a.dtype) for a in chunk]
                for whole, part in zip(arrays, chunk, strict=True):
                    whole[done : done + len(seeds)] = part
                done += len(seeds)
        return arrays

    def seeds(self, label, start, stop):
        """Return seeds that no other label or run has, and that are far from those users give."""
        first = (self.seed + 1 << 72) + (zlib.crc32(label.encode()) << 40)
        return range(first + start, first + stop)

    def cached(self, model, name, make):
        """Return the arrays that ``make`` returns, from a file if an earlier start has made them."""
        path = self._work(model, "cache", f"{name}.npz")
        if not path.exists():
            with replacing(path) as scratch, scratch.open("wb") as file:
                np.savez(file, *make())
        with np.load(path) as arrays:
            return list(arrays.values())

    def checkpoint(self, model):
        return self._work(model, "cache", "checkpoint.pt")

    def clear_cache(self, model):
        shutil.rmtree(self._work(model, "cache"), ignore_errors=True)

    def finish(self, model, work):
        """Return the result of a generator of `Progress`, which is reported."""
        try:
            while True:
                progress = next(work)
                self.report(model, progress.stage, progress.done, progress.total)
        except StopIteration as end:
            return end.value

    def report(self, model, stage, done, total):
        """Print the progress, at most once a minute for each stage."""
        if time.monotonic() - self._reported.get((model, stage), -REPORT_S) >= REPORT_S:
            self._reported[model, stage] = time.monotonic()
            print(f"{time.strftime('%H:%M')} {model}: {stage}, {done:,} of {total:,}", flush=True)

    @cached_property
    def _reported(self):
        return {}

    def _work(self, model, *names):
        return self.out.joinpath("work", model, *names)


def _digest(parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def _code_digest():
    paths = [*sorted(HERE.glob("*.py")), *sorted(Path(lensfind_core.__file__).parent.rglob("*.py"))]
    return _digest(path.read_bytes() for path in [*paths, path_of("varied.toml")])
