"""Rebuild the shipped models from mocks alone: python packaging/build_models.py --help"""

import argparse
import time
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from lensfind_core.finder.channels import ANGLES, CHANNELS, RADII, channels
from lensfind_core.finder.fitting import fit_svm
from lensfind_core.finder.hybrid import HybridFeatures
from lensfind_core.finder.model import Finder, Training
from lensfind_core.finder.network import Network
from lensfind_core.finder.options import TrainingOptions
from lensfind_core.finder.shipped import FAMILIES, shipped_path
from lensfind_core.mocks.galaxies import KINDS
from lensfind_core.mocks.varied import VariedMocks
from lensfind_core.runtime.batches import finish

KIND_NUMBERS = {kind: number for number, kind in enumerate(["lens", *KINDS])}
CHUNK, BATCH = 500, 128
FOR_SVM = 10_000  # mocks that the network does not see
# Mocks, steps and learning rate. The other networks start from the ground one.
FROM_SCRATCH, FROM_GROUND = (120_000, 6000, 3e-3), (90_000, 4000, 2e-3)


def simulate_chunk(family, features, seed):
    mocks = VariedMocks(family, CHUNK, seed)
    prepared = np.stack([features.prepare(mocks[name]) for name in mocks])
    return channels(prepared).astype(np.float16), [
        KIND_NUMBERS[mocks.scene(name).kind] for name in mocks
    ]


def simulate(family, features, seeds):
    inputs = np.empty((len(seeds) * CHUNK, len(CHANNELS), len(RADII), ANGLES), np.float16)
    kinds = []
    jobs = (delayed(simulate_chunk)(family, features, seed) for seed in seeds)
    for some, their_kinds in Parallel(-1, return_as="generator")(jobs):
        inputs[len(kinds) : len(kinds) + CHUNK] = some
        kinds += their_kinds
    return inputs, np.array(kinds)


def build(family, options):
    from lensfind_core.finder.network_training import initial_weights, train_network

    began = time.monotonic()

    def say(text):
        print(f"{family}, {time.monotonic() - began:.0f} s: {text}", flush=True)

    if family == "ground":
        weights, (mocks, steps, rate) = (
            initial_weights(np.random.default_rng(options.seed)),
            FROM_SCRATCH,
        )
    else:
        weights, (mocks, steps, rate) = (
            Finder.load(options.out / "ground.lfmodel").features.weights,
            FROM_GROUND,
        )
    mocks, steps = round(options.effort * mocks), round(options.effort * steps)
    features = HybridFeatures(
        weights=weights, step_arcsec=FAMILIES[family], pictures=family == "pictures"
    )
    first_seed = 2**48 + 2**24 * options.seed  # far from any that tests and users give
    inputs, kinds = simulate(
        family, features, range(first_seed, first_seed + (mocks + FOR_SVM) // CHUNK)
    )
    say(f"{len(kinds):,} mocks")
    training = train_network(
        weights,
        inputs[FOR_SVM:],
        kinds[FOR_SVM:],
        steps=steps,
        batch=BATCH,
        rate=rate,
        seed=options.seed,
    )
    features.weights = finish(training)
    say("network trained")
    rows, is_lens = (
        Network(features.weights).embed(inputs[:FOR_SVM].astype(np.float32)),
        kinds[:FOR_SVM] == 0,
    )
    svm, auc = finish(
        fit_svm(rows, is_lens, np.arange(FOR_SVM), TrainingOptions(seed=options.seed))
    )
    about = Training(
        source=f"varied {family} mocks",
        lenses=int(is_lens.sum()),
        non_lenses=int((~is_lens).sum()),
        auc=auc,
    )
    finder = Finder(features=features, svm=svm, training=about, seen=np.empty(0, np.uint64))
    finder.save(options.out / shipped_path(family).name)
    say(f"{finder}; {len(svm.weights):,} support vectors")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("families", nargs="*", default=list(FAMILIES), help="which models")
    parser.add_argument("--seed", type=int, default=0, help="of the mocks and the training")
    parser.add_argument(
        "--effort", type=float, default=1, help="a factor on mocks and steps; 1 takes 6 GB"
    )
    parser.add_argument(
        "--out", type=Path, default=shipped_path("ground").parent, help="the folder"
    )
    arguments = parser.parse_args()
    for name in arguments.families:
        build(name, arguments)
