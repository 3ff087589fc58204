"""Training polar networks with PyTorch, on a GPU if there is one."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from lensfind_core.finder.channels import channels
from lensfind_core.finder.network import Architecture
from lensfind_core.imaging.polar_layers import with_twins
from lensfind_core.runtime.arrays import AnyArray, Pixels
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.files import replacing

STEPS_PER_CHECKPOINT = 100
WEIGHT_DECAY = 0.05
WARM_UP_SHARE = 0.03  # of the steps
KIND_WEIGHT = 0.2  # of the loss of the kind of non-lens, beside the main loss
ARC_WEIGHT = 4  # of the loss of an arc map, beside the main loss


def training_device() -> torch.device:
    """Return the GPU if there is one, and else the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device) -> torch.autocast:
    """Return a context that computes in bfloat16, if the hardware has instructions for it."""
    abilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    enabled = device.type == "cuda" or bool(abilities.get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


def random_weights(shapes: Iterable[tuple[int, ...]], rng: np.random.Generator) -> Pixels:
    """Return the initial weights of He et al. (2015) for ``shapes``: a kernel, a bias, and so on."""
    parts = []
    for at, shape in enumerate(shapes):
        inputs = shape[0] if len(shape) == 2 else np.prod(shape[1:])
        parts.append(rng.normal(0, 0 if at % 2 else np.sqrt(2 / inputs), shape).ravel())
    return np.concatenate(parts, dtype=np.float32)


def convolve(
    x: torch.Tensor,
    kernel: torch.Tensor,
    bias: torch.Tensor | None,
    strides: Sequence[int],
    dilation: int = 1,
) -> torch.Tensor:
    """Return what `Graph.convolve` computes."""
    wrapped = torch.cat([x[..., -1:], x, x[..., :1]], dim=-1)
    wrapped = wrapped.contiguous(memory_format=torch.channels_last)
    return functional.conv2d(wrapped, kernel, bias, strides, (dilation, 0), (dilation, 1))


def minimise(
    loss_of: Callable[[list[torch.Tensor]], torch.Tensor],
    start: Sequence[Pixels],
    *,
    matrices: Sequence[int],
    steps: int,
    rate: float,
    generator: torch.Generator,
    checkpoint: Path | None = None,
) -> Work[list[Pixels]]:
    """Return the parameters after stochastic gradient descent.

    Parameters
    ----------
    loss_of : callable
        Draws a batch with ``generator``, and returns its loss for the given parameters.
    start : sequence of ndarray
        The initial parameters.
    matrices : sequence of int
        The indices of those that Muon trains, which needs fewer steps. AdamW trains the rest.
    steps, rate
        The learning rate rises to ``rate`` in 3% of the steps, and then falls linearly to zero.
    checkpoint : Path, optional
        A file that keeps the state. A run that resumes from it ends with the same parameters.
    """
    flat = [
        torch.tensor(part.reshape(len(part), -1), device=training_device(), requires_grad=True)
        for part in start
    ]
    others = [part for at, part in enumerate(flat) if at not in matrices]
    optimisers: tuple[torch.optim.Optimizer, ...] = (
        torch.optim.Muon(
            [flat[at] for at in matrices],
            rate,
            weight_decay=WEIGHT_DECAY,
            adjust_lr_fn="match_rms_adamw",
        ),
        torch.optim.AdamW(others, rate, betas=(0.9, 0.98), weight_decay=0),
    )
    done = 0
    if checkpoint and checkpoint.exists():
        done, values, states, random_state = torch.load(checkpoint, weights_only=True)
        for part, value in zip(flat, values, strict=True):
            part.data.copy_(value)
        for optimiser, state in zip(optimisers, states, strict=True):
            optimiser.load_state_dict(state)
        generator.set_state(random_state)
    for step in range(done, steps):
        if step % 20 == 0:
            yield Progress("Training the network", step, steps)
        parameters = [part.view(first.shape) for part, first in zip(flat, start, strict=True)]
        torch.autograd.backward(loss_of(parameters))
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(
                (step + 1) / (WARM_UP_SHARE * steps), 1 - step / steps
            )
            optimiser.step()
            optimiser.zero_grad()
        if checkpoint and (step + 1) % STEPS_PER_CHECKPOINT == 0:
            states = [optimiser.state_dict() for optimiser in optimisers]
            with replacing(checkpoint) as scratch, scratch.open("wb") as file:
                torch.save((step + 1, flat, states, generator.get_state()), file)
    return [
        part.detach().cpu().numpy().reshape(first.shape)
        for part, first in zip(flat, start, strict=True)
    ]


def embed(
    architecture: Architecture, parameters: Sequence[torch.Tensor], x: torch.Tensor
) -> torch.Tensor:
    """Return what `Network.embed` does."""
    return _pooled(_feature_maps(architecture, parameters, x)[-1], parameters)


def _feature_maps(
    architecture: Architecture, parameters: Sequence[torch.Tensor], x: torch.Tensor
) -> list[torch.Tensor]:
    """Return the output of each convolution."""
    maps = []
    for at, (_, stride) in enumerate(architecture.layers):
        kernel, bias = with_twins(
            parameters[2 * at], parameters[2 * at + 1], groups=min(at, 1), join=torch.cat
        )
        x = convolve(x, kernel, None, (stride, stride))
        x = functional.relu(x + bias.to(x.dtype))
        maps.append(x)
    return maps


def _pooled(x: torch.Tensor, parameters: Sequence[torch.Tensor]) -> torch.Tensor:
    maps = x.reshape(len(x), 2, -1, x.shape[-1]).float()
    pooled = torch.cat([maps.mean(dim=(1, 3)), maps.amax(dim=(1, 3))], dim=1)
    return functional.relu(pooled @ parameters[-2] + parameters[-1])


def _arc_loss(x: torch.Tensor, head: torch.Tensor, arcs: torch.Tensor) -> torch.Tensor:
    """Return how badly a linear ``head`` on a layer's output finds the ``arcs`` that are known."""
    stride = arcs.shape[-1] // x.shape[-1]
    known = ~arcs[:, :1, :1].isnan()
    target = functional.max_pool2d(arcs.nan_to_num(), stride // 2 * 2 + 1, stride, stride // 2)
    logits = functional.linear(
        x.permute(0, 2, 3, 1).float(), head[None, :-1].repeat(1, 2), head[-1:]
    )
    return functional.binary_cross_entropy_with_logits(logits[..., 0], target, known.float())


def train_network(
    architecture: Architecture,
    weights: Pixels,
    polar: AnyArray,
    kinds: AnyArray,
    arcs: AnyArray | None = None,
    *,
    steps: int,
    batch: int,
    rate: float,
    seed: int,
    head: Pixels | None = None,
    checkpoint: Path | None = None,
) -> Work[Pixels]:
    """Return ``weights`` trained on prepared objects, shape (object, 5, radius, angle).

    ``kinds`` is 0 for a lens, and above 0 for each kind of non-lens: telling those apart as well
    makes the embedding richer. ``head`` starts the lens output from an existing linear classifier,
    its bias last. ``checkpoint`` is as for `minimise`.

    ``arcs`` (object, radius, angle) is 1 on the arcs, 0 elsewhere, and NaN for an object where they
    are not known. The layers from the third on then learn to find them too (deep supervision).
    """
    device, generator = training_device(), torch.Generator().manual_seed(seed)
    classes = int(kinds.max()) + 1
    output = 0.01 * torch.randn(architecture.embedding + 1, classes, generator=generator).numpy()
    if head is not None:
        output[:, 0] = head
    targets = torch.from_numpy(kinds).long().to(device)
    lens_weight = (targets != 0).sum() / (targets == 0).sum()
    start = architecture.unpack(weights)
    arc_heads = [np.zeros(pairs + 1, np.float32) for pairs, _ in architecture.layers[2:]]

    def loss_of(parameters: list[torch.Tensor]) -> torch.Tensor:
        layers, (last, *heads) = parameters[: len(start)], parameters[len(start) :]
        chosen = torch.randint(len(polar), (batch,), generator=generator)
        inputs = channels(polar[chosen.numpy()].astype(np.float32), architecture.grid)
        # The strides see only every eighth turn as the same, so the others are shown.
        turn = int(torch.randint(architecture.stride, (), generator=generator))
        x = torch.from_numpy(inputs).to(device).roll(turn, dims=-1)
        with mixed_precision(device):
            maps = _feature_maps(architecture, layers, x)
            embedding = _pooled(maps[-1], layers)
        logits, kind = embedding.float() @ last[:-1] + last[-1], targets[chosen]
        lens_loss = functional.binary_cross_entropy_with_logits(
            logits[:, 0], (kind == 0).float(), pos_weight=lens_weight
        )
        kind_loss = functional.cross_entropy(logits[:, 1:], kind - 1, ignore_index=-1)
        loss = lens_loss + KIND_WEIGHT * kind_loss.nan_to_num()
        if arcs is not None:
            shown = torch.from_numpy(arcs[chosen.numpy()]).to(device).float().roll(turn, dims=-1)
            for layer, arc_head in zip(maps[2:], heads, strict=True):
                loss = loss + ARC_WEIGHT / len(heads) * _arc_loss(layer, arc_head, shown)
        return loss

    trained = yield from minimise(
        loss_of,
        [*start, output, *arc_heads],
        matrices=range(0, len(start), 2),
        steps=steps,
        rate=rate,
        generator=generator,
        checkpoint=checkpoint,
    )
    return np.concatenate([part.ravel() for part in trained[: len(start)]])
