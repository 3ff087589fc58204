"""Build lensfind's models from random weights. docs/building-models.md explains the recipe."""

import argparse
import os
import sys
import time
from pathlib import Path

import finders
import radius
import scorecard
import screening
import torch
from added import added_sets
from joblib import Parallel, delayed
from run import Run
from samples import Samples
from threadpoolctl import threadpool_limits

from lensfind_core.errors import LensfindError

# Each builder's files, with the slowest first.
MODELS = {
    "pictures": ["pictures.lfmodel"],
    "ground": ["ground.lfmodel"],
    "space": ["space.lfmodel"],
    "radius": ["radius.lfmodel"],
    "screening": ["artifacts.lfmodel", "stars.lfmodel"],
}
TOY_SCALE, TOY_OBJECTS = 1e-4, 8


def build(model, run):
    """Build a model unless it is there. It takes one core, so `--jobs` cannot change the result."""
    began = time.process_time()
    torch.set_num_threads(1)
    present = [(run.out / name).exists() for name in MODELS[model]]
    if any(present) and not run.has_begun(model):
        raise LensfindError(f"{run.out} holds models from elsewhere; choose another folder.")
    run.begin(model, added_sets(run.samples, model))
    if all(present):
        return
    with threadpool_limits(1):
        if model == "radius":
            radius.build(run)
        elif model == "screening":
            screening.build(run)
        else:
            finders.build(run, model)
    run.clear_cache(model)
    print(f"{model}: built in {(time.process_time() - began) / 60:.1f} core-minutes", flush=True)


def parse(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    add, samples = parser.add_argument, os.environ.get("LENSFIND_SAMPLES") or None
    add("out", type=Path, help="a folder for the models; the same command resumes in it")
    add("--samples", type=Path, default=samples, help="the real data; default: LENSFIND_SAMPLES")
    add("--only", nargs="+", choices=MODELS, default=[*MODELS], help="build only these")
    add("--seed", type=int, default=0, help="of the examples and the training; default: 0")
    add("--scale", type=float, default=1.0, help="the share of the examples and steps; default: 1")
    add("--toy", action="store_true", help="build useless models in seconds, to try the recipe")
    add("--jobs", type=int, default=1, help="models to build at once, on a core each; default: 1")
    add("--recipe", type=Path, default=Run.recipe_path, help="a changed copy of recipe.toml")
    add("--add", nargs=2, type=Path, action="append", default=[], metavar=("CUTOUTS", "LABELS"),
        help="a labelled set of your own; may be repeated")  # fmt: skip
    options = parser.parse_args(arguments)
    if not options.samples or not options.samples.is_dir():
        parser.error("name the folder of real data, in LENSFIND_SAMPLES or with --samples")
    if options.seed < 0 or not options.scale > 0 or options.jobs < 1:
        parser.error("--seed must be 0 or more, and --scale and --jobs above 0")
    return options


def main(arguments=None):
    options = parse(arguments)
    limit, scale = (TOY_OBJECTS, TOY_SCALE) if options.toy else (None, options.scale)
    samples = Samples(options.samples, limit, tuple(map(tuple, options.add)))
    run = Run(samples, options.out, options.seed, scale, options.recipe)
    Parallel(options.jobs)(delayed(build)(model, run) for model in MODELS if model in options.only)
    print(scorecard.table(samples, options.out))


if __name__ == "__main__":
    try:
        main()
    except (LensfindError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command resumes.")
