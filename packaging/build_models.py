"""Rebuild the shipped models from mocks alone: python packaging/build_models.py --help"""

import argparse
import time
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from lensfind_core.batches import finish
from lensfind_core.finder.channels import ANGLES, CHANNELS, RADII, channels
from lensfind_core.finder.fitting import fit_svm
from lensfind_core.finder.hybrid import HybridFeatures
from lensfind_core.finder.model import Finder, Training
from lensfind_core.finder.network import Network
from lensfind_core.finder.shipped import FAMILIES, shipped_path
from lensfind_core.mocks.galaxies import KINDS
from lensfind_core.mocks.varied import VariedMocks

KIND_NUMBERS = {kind: number for number, kind in enumerate(["lens", *KINDS])}
CHUNK = 500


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

    weights = initial_weights(np.random.default_rng(options.seed))
    if options.start:
        weights = Finder.load(options.start).features.weights
    features = HybridFeatures(
        weights=weights, step_arcsec=FAMILIES[family], pictures=family == "pictures"
    )
    first_seed = 2**48 + 2**24 * options.seed  # far from any that tests and users give
    seeds = range(first_seed, first_seed + (options.mocks + options.svm_mocks) // CHUNK)
    inputs, kinds = simulate(family, features, seeds)
    say(f"{len(kinds):,} mocks")
    held = options.svm_mocks  # the SVM learns from mocks that the network has not seen
    training = train_network(
        weights,
        inputs[held:],
        kinds[held:],
        steps=options.steps,
        batch=options.batch,
        rate=options.rate,
        seed=options.seed,
    )
    features.weights = finish(training)
    say("network trained")
    rows, is_lens = (
        Network(features.weights).embed(inputs[:held].astype(np.float32)),
        kinds[:held] == 0,
    )
    svm, auc = finish(fit_svm(rows, is_lens, np.arange(held), seed=options.seed))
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
        "--mocks", type=int, default=600_000, help="for the network; each takes 45 kB"
    )
    parser.add_argument("--svm-mocks", type=int, default=10_000, help="for the SVM")
    parser.add_argument("--steps", type=int, default=20_000, help="of the optimiser")
    parser.add_argument("--batch", type=int, default=512, help="mocks in each step")
    parser.add_argument("--rate", type=float, default=3e-3, help="of learning")
    parser.add_argument("--start", type=Path, help="a model whose network to start from")
    parser.add_argument(
        "--out", type=Path, default=shipped_path("ground").parent, help="the folder"
    )
    arguments = parser.parse_args()
    for name in arguments.families:
        build(name, arguments)
