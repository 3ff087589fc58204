"""Building the radius network. It sees mocks and painted arcs only, and no real lens."""

import math
from dataclasses import replace

import numpy as np
import torch
from mixture import arc_mask, example
from torch.nn import functional

from lensfind_core.finder.network_training import (
    ARC_WEIGHT,
    convolve,
    minimise,
    mixed_precision,
    random_weights,
    training_device,
)
from lensfind_core.imaging.polar_layers import unpack, with_twins
from lensfind_core.radius.estimates import ONE_SIGMA, TARGET_WIDTH, summarise
from lensfind_core.radius.inputs import ANGLES, RADII, PolarImage
from lensfind_core.radius.network import (
    FILE_NAME,
    LAYERS,
    RADIAL_WIDTH,
    RadiusNetwork,
    by_stage,
    shapes,
    upsampling,
)


def forward(parameters, x):
    """Return what `RadiusNetwork.run` does, for a batch."""
    polar, radial, mapping = by_stage(parameters)
    arcs = 0
    for layer, filters, (to_map, map_bias) in zip(LAYERS, polar, mapping, strict=True):
        if layer.groups == 2:
            x = torch.cat([x, x.roll(x.shape[-1] // 2, dims=-1)], dim=1)
        kernel, bias = with_twins(*filters, groups=layer.groups, join=torch.cat)
        x = convolve(x, kernel, bias, layer.strides, layer.dilation).relu_()
        left, right = (torch.from_numpy(m).to(x.device) for m in upsampling(*x.shape[2:]))
        coarse = functional.linear(x.permute(0, 2, 3, 1), to_map.flatten(1).repeat(1, 2), map_bias)
        arcs = arcs + left @ coarse[..., 0] @ right
    twins = x.unflatten(1, (2, -1))
    x = torch.cat([twins.mean(dim=(1, 4)), twins.amax(dim=(1, 4))], dim=1)
    for at, filters in enumerate(radial):
        x = functional.conv1d(x.relu() if at else x, *filters, padding=RADIAL_WIDTH // 2)
    return x.transpose(1, 2).flatten(1).float(), arcs.float()


def prepared(ingredient, samples, seed):
    """Return an example's channels, its arc map, and its radius in grid steps (NaN if no lens)."""
    family, _, name = ingredient.partition(": ")
    made = example(family, name, samples, seed)
    image = PolarImage.of(replace(made.cutout, pixel_scale_arcsec=made.scale_arcsec))
    if image is None:  # a defect has blanked it
        return prepared(ingredient, samples, seed + 2**39)
    arcs = np.zeros(image.channels.shape[1:])
    if made.kind == "lens":
        arcs = arc_mask(image.to_polar(np.float32(made.arcs)) * image.step_pix)
    radius = made.radius_arcsec / made.scale_arcsec / image.step_pix
    return np.float16(image.channels), np.uint8(np.round(255 * arcs)), np.float32(radius)


def ring_targets(radii):
    """Return the probability of each ring: a Gaussian round a lens's radius, and else flat."""
    distances = np.log(RADII / radii.clip(RADII[0], RADII[-1])[:, None]) / TARGET_WIDTH
    targets = np.exp(-0.5 * np.minimum(np.nan_to_num(distances) ** 2, 60))
    return np.float32(targets / targets.sum(axis=1, keepdims=True))


def trained(run, settings):
    channels, arcs, radii = run.examples("radius", settings["examples"], prepared)
    device, generator = training_device(), torch.Generator().manual_seed(run.seed)
    targets = ring_targets(radii)

    def loss_of(parameters):
        chosen = torch.randint(len(radii), (run.batch(settings),), generator=generator).numpy()
        x, arc_target, target = (
            torch.from_numpy(array[chosen]).to(device).float()
            for array in (channels, arcs, targets)
        )
        turn = int(torch.randint(ANGLES, (), generator=generator))
        with mixed_precision(device):
            rings, arc_map = forward(parameters, x.roll(turn, dims=-1))
        arc_loss = functional.binary_cross_entropy_with_logits(
            arc_map, arc_target.roll(turn, dims=-1) / 255
        )
        return functional.cross_entropy(rings, target) + ARC_WEIGHT * arc_loss

    start = unpack(random_weights(shapes(), np.random.default_rng(run.seed)), shapes())
    _, radial, mapping = by_stage(start)
    for kernel, _ in (radial[-1], *mapping):  # the outputs start flat
        kernel *= 0.05
    parameters = run.finish(
        "radius",
        minimise(
            loss_of,
            start,
            matrices=range(0, len(start) - 2 * (len(mapping) + 1), 2),
            steps=run.steps(settings),
            rate=settings["rate"],
            generator=generator,
            checkpoint=run.checkpoint("radius"),
        ),
    )
    return np.concatenate([part.ravel() for part in parameters])


def error_floor(network, channels, radii):
    """Return the least floor with which 68% of the sure estimates are within their error."""
    estimates, spreads, shares = np.array(
        [summarise(network.run(np.float32(x))[0]) for x in channels]
    ).T
    lenses = np.isfinite(radii)
    sure = lenses & (shares >= np.median(shares[lenses]))
    excess = np.log(estimates / radii)[sure] ** 2 - spreads[sure] ** 2
    return math.sqrt(max(np.quantile(excess, ONE_SIGMA), 0))


def build(run):
    settings = run.recipe["radius"]
    network = RadiusNetwork(
        weights=trained(run, settings), error_floor=0, recipe=run.record("radius")
    )
    channels, _, radii = run.examples(
        "radius", settings["examples"], prepared, settings["held_out"]
    )
    replace(network, error_floor=error_floor(network, channels, radii)).save(run.out / FILE_NAME)
