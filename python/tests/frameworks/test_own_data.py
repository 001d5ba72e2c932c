"""A seeded part of bench/own_data.py, and what a report says of long sums."""

import re
import sys
import warnings
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

import refops

sys.path.append(str(Path(__file__).parents[3] / "bench"))
import own_data
from own_data_layers import synthetic_layers


@pytest.fixture(scope="module")
def trials():
    return own_data.try_layers(synthetic_layers(seed=0, lengths=(200, 2400)))


def test_no_right_kernel_fails(trials):
    assert sum(bool(trial.family) for trial in trials) > 800
    assert own_data.false_alarms(trials) == []


@pytest.mark.parametrize(
    ("fault", "floor"),
    [
        ("Tap everywhere", 90),
        ("Tap at a border", 80),
        ("Tap in one element", 60),
        ("TF32", 60),
        ("bf16 operands", 85),
        ("f16 accumulator", 90),
        ("Truncating store", 60),
    ],
)
def test_faults_are_found(trials, fault, floor):
    assert own_data.percent_found(trials, fault, "The rule") >= floor


def test_the_rule_finds_more_than_the_proven_interval(trials):
    proven, rule = (
        own_data.percent_found(trials, "TF32", by) for by in ("bound=proven", "The rule")
    )
    assert rule >= proven + 20


def report_of(line, got, **arrays):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", refops.SuspectResultWarning)
        try:
            return refops.assert_close(line, got, **arrays).report
        except AssertionError as error:
            return str(error)


@pytest.mark.parametrize("op", ["conv", "conv_backward_data", "conv_backward_filter"])
@pytest.mark.parametrize(("flip", "groups", "stride"), [(0, 2, 1), (1, 1, 2)])
def test_a_dropped_term_is_named(op, flip, groups, stride):
    """The term is so small that the proven interval holds its loss."""
    torch.manual_seed(0)
    images, inputs, outputs = {"conv": (1, 256, 8), "conv_backward_data": (1, 8, 512)}.get(
        op, (48, 8, 8)
    )
    x = torch.randn(images, groups * inputs, 8 * stride, 8 * stride)
    w = torch.randn(groups * outputs, inputs, 3, 2)
    geometry = {"stride": stride, "padding": 1, "groups": groups}
    dy = torch.randn_like(F.conv2d(x, w, **geometry))
    factor, name = {
        "conv": (lambda: w[:, 5, 2, 0], "filter[*,5,2,0]"),
        "conv_backward_data": (lambda: w[5::outputs, :, 2, 0], "filter[5,*,2,0]"),
        "conv_backward_filter": (lambda: dy[5, :, 2, 1], "dst_grad[5,*,2,1]"),
    }[op]
    factor().copy_((1 + torch.rand_like(factor())) / 400)
    arrays = {"src": x, "filter": w.clone(), "dst_grad": dy.clone()}
    factor().zero_()

    def laid(filter):
        return filter.flip(2, 3) if flip else filter

    if op == "conv":
        got = F.conv2d(x, laid(w), **geometry)
        del arrays["dst_grad"]
    elif op == "conv_backward_data":
        got = torch.nn.grad.conv2d_input(x.shape, laid(w), dy, **geometry)
        del arrays["src"]
    else:
        got = laid(torch.nn.grad.conv2d_weight(x, w.shape, dy, **geometry))
        del arrays["filter"]
    report = report_of(f"{op} pad=1 {flip=} {groups=} {stride=}", got, **arrays)
    assert re.search(f"leaving out the products with (each group's )?{re.escape(name)}", report)
