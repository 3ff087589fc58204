"""Training the polar network with PyTorch, on a GPU if there is one."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from lensfind_core.finder.channels import channels
from lensfind_core.finder.network import Architecture, with_twins
from lensfind_core.runtime.arrays import AnyArray, Pixels
from lensfind_core.runtime.batches import Progress, Work


def embed(
    architecture: Architecture, parameters: Sequence[torch.Tensor], x: torch.Tensor
) -> torch.Tensor:
    """Return what `Network.embed` does."""
    for at, (_, stride) in enumerate(architecture.layers):
        kernel, bias = with_twins(
            parameters[2 * at], parameters[2 * at + 1], first=at == 0, join=torch.cat
        )
        wrapped = torch.cat([x[..., -1:], x, x[..., :1]], dim=-1)
        x = functional.conv2d(wrapped, kernel, stride=stride, padding=(1, 0))
        x = functional.relu(x + bias.to(x.dtype))
    maps = x.reshape(len(x), 2, -1, x.shape[-1]).float()
    pooled = torch.cat([maps.mean(dim=(1, 3)), maps.amax(dim=(1, 3))], dim=1)
    return functional.relu(pooled @ parameters[-2] + parameters[-1])


def train_network(
    architecture: Architecture,
    weights: Pixels,
    polar: AnyArray,
    kinds: AnyArray,
    *,
    steps: int,
    batch: int,
    rate: float,
    seed: int,
    head: Pixels | None = None,
) -> Work[Pixels]:
    """Return ``weights`` trained on prepared objects, shape (object, 5, radius, angle).

    ``kinds`` is 0 for a lens, and above 0 for each kind of non-lens: telling those apart as well
    makes the embedding richer. ``head`` starts the lens output from an existing linear classifier,
    its bias last.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    abilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    halved = device.type == "cuda" or bool(abilities.get("avx512_bf16"))
    generator = torch.Generator().manual_seed(seed)
    classes = int(kinds.max()) + 1
    output = 0.01 * torch.randn(architecture.embedding + 1, classes, generator=generator)
    if head is not None:
        output[:, 0] = torch.from_numpy(head)
    # Muon, which learns from fewer steps than Adam, takes matrices only.
    flat = [
        torch.tensor(part.reshape(len(part), -1), device=device, requires_grad=True)
        for part in architecture.unpack(weights)
    ]
    output = output.to(device).requires_grad_()
    optimisers: tuple[torch.optim.Optimizer, ...] = (
        torch.optim.Muon(flat[0::2], rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([*flat[1::2], output], rate, betas=(0.9, 0.98), weight_decay=0),
    )
    targets, shapes = torch.from_numpy(kinds).long().to(device), list(architecture.shapes())
    lens_weight = (targets != 0).sum() / (targets == 0).sum()
    for step in range(steps):
        if step % 20 == 0:
            yield Progress("Training the network", step, steps)
        chosen = torch.randint(len(polar), (batch,), generator=generator)
        inputs = channels(polar[chosen.numpy()].astype(np.float32), architecture.grid)
        # The strides see only every eighth turn as the same, so the others are shown.
        turn = int(torch.randint(architecture.stride, (), generator=generator))
        x = torch.from_numpy(inputs).to(device).roll(turn, dims=-1)
        x = x.to(torch.bfloat16 if halved else torch.float32)
        with torch.autocast(device.type, torch.bfloat16, enabled=halved):
            embedding = embed(
                architecture,
                [part.view(shape) for part, shape in zip(flat, shapes, strict=True)],
                x,
            )
        logits, kind = embedding.float() @ output[:-1] + output[-1], targets[chosen]
        loss = functional.binary_cross_entropy_with_logits(
            logits[:, 0], (kind == 0).float(), pos_weight=lens_weight
        )
        loss = (
            loss
            + 0.2 * functional.cross_entropy(logits[:, 1:], kind - 1, ignore_index=-1).nan_to_num()
        )
        torch.autograd.backward(loss)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(
                (step + 1) / (0.03 * steps), 1 - step / steps
            )
            optimiser.step()
            optimiser.zero_grad()
    return np.concatenate([part.detach().cpu().numpy().ravel() for part in flat])
