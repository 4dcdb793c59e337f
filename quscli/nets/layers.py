"""What the networks share."""

import copy

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval


class Network(nn.Module):
    """Standardised images pass through `body`, are averaged over space, and are classified by `head`."""

    mean: Tensor
    sd: Tensor

    def __init__(self, channels: int, body: nn.Module, features: int, classes: int) -> None:
        super().__init__()
        self.body, self.head = body, nn.Linear(features, classes)
        self.register_buffer("mean", torch.zeros(channels, 1, 1))
        self.register_buffer("sd", torch.ones(channels, 1, 1))

    def standardised(self, images: Tensor) -> Tensor:
        return (images - self.mean).div_(self.sd).contiguous(memory_format=torch.channels_last)

    def features(self, images: Tensor) -> Tensor:
        return self.body(self.standardised(images)).mean((2, 3))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.features(images))


class Convolution(nn.Module):
    """Padded to keep the size, and followed by batch normalisation, the sum with `plus`, and a ReLU."""

    def __init__(
        self,
        before: int,
        after: int,
        side: int = 1,
        stride: int = 1,
        dilation: int = 1,
        groups: int = 1,
        relu: bool = True,
    ) -> None:
        super().__init__()
        self.filters = nn.Conv2d(before, after, side, stride, dilation * (side // 2), dilation, groups, bias=False)
        self.norm, self.relu = nn.BatchNorm2d(after), relu

    def forward(self, maps: Tensor, plus: Tensor | None = None) -> Tensor:
        maps = self.norm(self.filters(maps))
        maps = maps if plus is None else maps.add_(plus)
        return maps.relu_() if self.relu else maps


class FusedConvolution(nn.Module):
    """A trained `Convolution` as one oneDNN call, with its weights laid out once for this processor."""

    def __init__(self, layer: Convolution) -> None:
        super().__init__()
        filters = fuse_conv_bn_eval(layer.filters, layer.norm).requires_grad_(False)
        self.weights, self.bias, self.last = filters.weight.data, filters.bias, "relu" if layer.relu else "none"
        self.layout = filters.padding, filters.stride, filters.dilation, filters.groups

    def forward(self, maps: Tensor, plus: Tensor | None = None) -> Tensor:
        """`plus` is overwritten."""
        onednn = torch.ops.mkldnn
        if not self.weights.is_mkldnn:
            self.weights = onednn._reorder_convolution_weight(self.weights, *self.layout, maps.shape)
        operands = self.weights, self.bias, *self.layout
        if plus is None:
            return onednn._convolution_pointwise.default(maps, *operands, self.last, [], "")
        return onednn._convolution_pointwise_.binary(plus, maps, *operands, "add", 1.0, self.last, [], "")


def for_prediction(network: Network) -> Network:
    """A copy that gives the same scores faster, and can no longer learn."""
    network = copy.deepcopy(network).requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    if torch.backends.mkldnn.is_available():
        for name, layer in list(network.named_modules()):
            if isinstance(layer, Convolution):
                network.set_submodule(name, FusedConvolution(layer))
    return network
