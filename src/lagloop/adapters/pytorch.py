"""Reading PyTorch's Sequential of linear layers and activations."""

from collections.abc import Iterator
from typing import Any

import numpy as np
lazy import torch
lazy from torch import nn

from lagloop.adapters.stages import Affine, Foreign, Stage, leaky_stages
from lagloop.support.checks import Floats
from lagloop.support.errors import InputError


def read(model: Any) -> Foreign:
    modules = list(_flattened(model))
    activations = {nn.Tanh: "tanh", nn.ReLU: "relu", nn.Sigmoid: "sigmoid"}
    kinds = [_kind(module, (nn.Linear, nn.LeakyReLU, *activations, nn.Identity, nn.Dropout)) for module in modules]
    if nn.Linear not in kinds:
        raise InputError(f"The {type(model).__name__} has no Linear layer, so the length of its window is unknown.")
    first = modules[kinds.index(nn.Linear)]
    width = first.in_features
    stages: list[Stage] = []
    for module, kind in zip(modules, kinds):
        if kind is nn.Linear:
            stages.append(_affine(module, width))
            width = module.out_features
        elif kind is nn.LeakyReLU:
            stages += leaky_stages(float(module.negative_slope), width)
        elif kind in activations:
            stages.append(activations[kind])
        elif kind is nn.Dropout and module.training:
            raise InputError("Dropout is random while it trains, and cannot be imported; call model.eval() first.")

    def predict(rows: Floats) -> Floats:
        with torch.no_grad():
            return np.ravel(_floats(model(first.weight.new_tensor(rows))))

    return Foreign(stages, predict, torch.finfo(first.weight.dtype).eps)


def _behaves_as(module: Any, kind: Any) -> bool:
    """A subclass counts unless it has a forward pass of its own."""
    return isinstance(module, kind) and type(module).forward is kind.forward


def _flattened(module: Any) -> Iterator[Any]:
    if _behaves_as(module, nn.Sequential):
        for inner in module:
            yield from _flattened(inner)
    else:
        yield module


def _kind(module: Any, kinds: tuple[Any, ...]) -> Any:
    for kind in kinds:
        if _behaves_as(module, kind):
            return kind
    known = ", ".join(kind.__name__ for kind in kinds)
    raise InputError(f"{type(module).__name__} cannot be imported; from PyTorch, it must be a Sequential of {known}.")


def _affine(layer: Any, width: int) -> Affine:
    if not layer.in_features:
        raise InputError(f"The {type(layer).__name__} has no weights yet; run the model once before it is imported.")
    if layer.in_features != width:
        raise InputError(f"A Linear layer takes {layer.in_features} values, but the one before it gives {width}.")
    return Affine(_floats(layer.weight), np.zeros(layer.out_features) if layer.bias is None else _floats(layer.bias))


def _floats(tensor: Any) -> Floats:
    return np.array(tensor.detach().cpu().double().numpy())
