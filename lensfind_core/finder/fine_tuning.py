"""Fine-tuning the hybrid finder's network on the user's labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.finder.hybrid import HybridFeatures
from lensfind_core.runtime.arrays import Flags, Pixels
from lensfind_core.runtime.batches import Work, in_batches
from lensfind_core.runtime.extras import import_extra

EPOCHS = 10
BATCH = 64


def fine_tune(
    features: HybridFeatures,
    cutouts: Cutouts,
    ids: Sequence[str],
    rows: Pixels,
    is_lens: Flags,
    seed: int,
) -> Work[HybridFeatures]:
    """Return ``features`` with their network trained on ``ids``, whose present features are ``rows``."""
    import_extra("torch", "`fine_tune`", "train")
    from lensfind_core.finder.network_training import train_network

    def prepare(some: Sequence[str]) -> Pixels:
        return np.stack([features.prepare(cutouts[name]) for name in some])

    blocks = []
    for progress, block in in_batches("Preparing the network's input", prepare, ids):
        blocks.append(block.clip(None, np.finfo(np.float16).max).astype(np.float16))
        yield progress
    # With a random last layer, the first steps would tear down what the network knows.
    head = LogisticRegression(C=0.1, class_weight="balanced", max_iter=2000).fit(rows, is_lens)
    weights = yield from train_network(
        features.architecture,
        features.weights,
        np.concatenate(blocks),
        (~is_lens).astype(np.int64),
        steps=EPOCHS * -(-len(ids) // BATCH),
        batch=BATCH,
        rate=6e-4 * min(1, len(ids) / 10_000) ** 0.5,
        seed=seed,
        head=np.append(head.coef_, head.intercept_).astype(np.float32),
    )
    return replace(features, weights=weights)
