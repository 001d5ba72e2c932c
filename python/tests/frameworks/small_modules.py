"""The modules and inputs of check_module's tests."""

import copy

import pytest
import torch
from torch import nn

from refops.torch import check_module

ALL_DATA = {"own", "exact", "wide", "special"}


class Block(nn.Module):
    """Its parameters are the same in every instance."""

    def __init__(self, forward):
        super().__init__()
        torch.manual_seed(0)
        self.conv = nn.Conv2d(4, 6, 3)
        self.gain = nn.Parameter(torch.randn(6, 1, 1))
        self.scale = nn.Parameter(torch.ones(()))
        self.norm = nn.BatchNorm2d(6).eval()
        for tensor in (self.norm.weight, self.norm.bias, self.norm.running_mean):
            nn.init.normal_(tensor)
        nn.init.uniform_(self.norm.running_var, 0.5, 2)
        self.function = forward

    def forward(self, *inputs):
        return self.function(self, *inputs)


def after_conv(stages):
    return Block(lambda m, x: stages(m, m.conv(x)))


def image(*shape):
    return torch.randn(shape or (2, 4, 9, 8), generator=torch.Generator().manual_seed(1))


def failure(*args, **keywords):
    with pytest.raises(AssertionError) as caught:
        check_module(*args, **keywords)
    return str(caught.value)


def stated_as(module, *inputs):
    """The module must pass against its copy. A spoilt result then fails, and shows the case."""
    assert check_module(module, copy.deepcopy(module), inputs).keys() >= ALL_DATA
    return failure(module, lambda *args: module(*args) * 1.125, inputs).rpartition("case: ")[2]
