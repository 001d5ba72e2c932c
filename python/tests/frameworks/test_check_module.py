"""The verdicts of check_module on right and faulty candidates."""

import copy

import pytest
import torch
import torch.nn.functional as F
from small_modules import ALL_DATA, Block, after_conv, failure, image, stated_as
from torch import nn

import refops
from refops.torch import check_module

pytestmark = pytest.mark.filterwarnings("error::refops.SuspectResultWarning")


def conv_by_taps(m, x):
    """Shares no convolution code with the reference."""
    columns = F.unfold(x, 3).transpose(1, 2)[:, :, None]
    return ((columns * m.conv.weight.flatten(1)).sum(3) + m.conv.bias).mT.reshape(2, 6, 7, 6)


def per_channel(m):
    norm = m.norm
    return (t[:, None, None] for t in (norm.running_mean, norm.running_var, norm.weight, norm.bias))


def norm_with_rsqrt(m, y):
    mean, var, weight, bias = per_channel(m)
    return (y - mean) * torch.rsqrt(var + m.norm.eps) * weight + bias


def norm_folded(m, y):
    mean, var, weight, bias = per_channel(m)
    scale = weight / torch.sqrt(var + m.norm.eps)
    return y * scale + (bias - mean * scale)


@pytest.mark.parametrize("norm", [norm_with_rsqrt, norm_folded])
def test_another_right_implementation_passes(norm):
    reference = after_conv(lambda m, y: F.silu(m.norm(y)))
    candidate = Block(lambda m, x: (y := norm(m, conv_by_taps(m, x))) / (1 + torch.exp(-y)))
    assert check_module(reference, candidate, image()).keys() == ALL_DATA


def test_a_compiled_module_passes_and_its_parameters_are_reached():
    module = after_conv(lambda m, y: F.max_pool2d(m.norm(y).relu(), 2))
    compiled = torch.compile(copy.deepcopy(module), backend="aot_eager")  # needs no C++ compiler
    assert check_module(module, compiled, image()).keys() >= ALL_DATA


def separable(between=lambda y: y):
    module = Block(lambda m, x: m.pointwise(between(m.conv(x))))
    module.pointwise = nn.Conv2d(6, 5, 1)
    return module


def in_f64(module):
    """Rounds no intermediate result, and shares no f32 kernel with the module."""
    twin = copy.deepcopy(module)

    def forward(m, x):
        state = {name: tensor.double() for name, tensor in module.state_dict().items()}
        return torch.func.functional_call(twin, state, x.double()).to(x.dtype)

    candidate = Block(forward)
    candidate.original = module  # so that its parameters correspond
    del candidate.conv, candidate.gain, candidate.scale, candidate.norm
    return candidate


@pytest.mark.parametrize(
    "make",
    [
        separable,
        lambda: separable(F.relu6),
        lambda: after_conv(lambda m, y: (z := y + m.gain) * F.hardswish(z)),
        lambda: after_conv(lambda m, y: (y.clone() + m.gain + y) * y + y),
        lambda: after_conv(lambda m, y: y.mul_(y)),
    ],
)
def test_a_computed_operand_is_judged_where_it_has_one_right_value(make):
    module = make()
    for candidate in (make(), in_f64(module)):
        with pytest.warns(refops.SuspectResultWarning, match="data=own was not judged: cannot"):
            assert check_module(module, candidate, image()).keys() == ALL_DATA - {"own"}


def test_a_strided_transpose_is_an_exact_intermediate_on_wide_data():
    def gated(x, w):
        return (y := F.conv_transpose2d(x, w, stride=2, padding=1)) * y.relu()

    with pytest.warns(refops.SuspectResultWarning, match="data=own was not"):
        assert "wide" in check_module(gated, gated, (image(2, 32, 6, 6), image(32, 64, 3, 3)))


@pytest.mark.parametrize(
    ("forward", "data"),
    [
        (lambda m, x: m.pointwise(m.conv(x).half().float()), "exact"),
        (lambda m, x: m.pointwise(m.conv(x.half().float())), "wide"),
        (lambda m, x: m.pointwise(m.conv(x).nan_to_num()), "special"),
    ],
)
def test_a_fault_before_the_second_convolution_is_found(forward, data):
    candidate = separable()
    candidate.function = forward
    assert failure(separable(), candidate, image()).startswith(f"on data={data}")


def test_a_deep_residual_network_is_refused():
    def network(x, w):
        for _ in range(40):  # 2^40 paths
            x = F.conv2d(x, w) + F.conv2d(x, w)
        return x

    with pytest.raises(refops.Unsupported, match="cannot state add: it reads a computed"):
        check_module(network, network, (image(), image(4, 4, 1, 1)), reruns=())


def test_a_16_bit_intermediate_may_be_stored_or_not():
    """Its sums on wide data are exact in f32, but not in bf16."""
    module = separable().bfloat16()
    with pytest.raises(refops.Unsupported, match="data=own,wide was not judged"):
        check_module(module, in_f64(module), image().bfloat16(), reruns=["wide"])


def test_two_convolutions_with_packed_weights_get_no_verdict():
    packed, candidate = separable(), separable()
    candidate.function = lambda m, x: packed(x)
    with pytest.raises(refops.Unsupported, match=r"ignores conv\.weight, or keeps its own copy"):
        check_module(separable(), candidate, image())


FAULTS = {
    "own": (lambda m, y: F.gelu(y), lambda m, y: F.gelu(y, approximate="tanh")),
    "exact": (lambda m, y: y * m.scale, lambda m, y: y),
    "special": (lambda m, y: y.relu(), lambda m, y: torch.where(y > 0, y, 0)),
}


@pytest.mark.parametrize("data", FAULTS)
def test_a_fault_is_found_by_its_kind_of_data_and_parameters_are_restored(data):
    reference, candidate = map(after_conv, FAULTS[data])
    x, before = image(), copy.deepcopy(reference.state_dict())
    assert torch.allclose(candidate(x), reference(x), rtol=1e-3, atol=1e-3)
    heading = "on your own data" if data == "own" else f"on data={data}"
    assert failure(reference, candidate, x).startswith(heading)
    for module in (reference, candidate):
        torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
    assert torch.equal(x, image())


def test_wide_data_finds_cut_operands_unless_they_are_allowed():
    reference, candidate = (
        Block(lambda m, x: m.conv(x)),
        Block(lambda m, x: m.conv(x.half().float())),
    )
    x = image().half().float()
    assert failure(reference, candidate, x).startswith("on data=wide")
    assert check_module(reference, candidate, x, allow="operands=f16").keys() == ALL_DATA


def test_a_convention_is_allowed_in_every_stage():
    reference, candidate = map(after_conv, FAULTS["special"])
    assert (
        check_module(reference, candidate, image(), allow="nan=ignore ties=any").keys() == ALL_DATA
    )


def test_stages_that_hide_the_convolution_give_a_warning():
    module = after_conv(lambda m, y: y.amin(1).sum(1).sum(1).relu())
    with pytest.warns(refops.SuspectResultWarning, match="the stages hide the convolution"):
        check_module(module, module, image())


def test_negative_data_finds_a_maximum_that_starts_at_zero():
    pool, x = nn.MaxPool2d(7), image(1, 1, 7, 7)
    report = failure(pool, lambda x: pool(x).clamp(min=0), x)
    assert report.startswith("on data=negative")


@pytest.mark.parametrize("name", ["running_mean", "running_var", "weight", "bias"])
def test_a_fresh_batch_norm_does_not_hide_that_a_tensor_is_ignored(name):
    def ignoring(m, y):
        tensors = {
            key: getattr(m.norm, key) for key in ("running_mean", "running_var", "weight", "bias")
        }
        tensors[name] = getattr(nn.BatchNorm2d(6), name)
        return F.batch_norm(y, **tensors)

    reference, candidate = after_conv(lambda m, y: m.norm(y)), after_conv(ignoring)
    for module in (reference, candidate):
        module.norm.reset_parameters()
    assert failure(reference, candidate, image()).startswith("on data=exact")


@pytest.mark.parametrize("eps", [1e-5, 1e-3, 1e-4, 1e-6, 2**-16])
def test_a_batch_norm_without_eps_fails(eps):
    def without_eps(m, y):
        mean, var, weight, bias = per_channel(m)
        return (y - mean) * torch.rsqrt(var) * weight + bias

    modules = [
        after_conv(norm)
        for norm in (lambda m, y: m.norm(y), without_eps, norm_with_rsqrt, norm_folded)
    ]
    for module in modules:
        module.norm.eps = eps
        module.norm.running_var.fill_(1e4)  # which hides eps on the own data
    reference, wrong, *right = modules
    assert failure(reference, wrong, image()).startswith("on data=exact")
    for candidate in [reference, *right]:
        assert "exact" in check_module(reference, candidate, image())


class Renamed(nn.Module):
    def __init__(self, conv):
        super().__init__()
        self.w = nn.Parameter(conv.weight.detach().clone())
        self.register_buffer("shift", conv.bias.detach().clone().view(-1, 1, 1))

    def forward(self, x):
        return F.conv2d(x, self.w) + self.shift


def test_parameters_correspond_by_their_values_under_any_name():
    conv = Block(None).conv
    assert check_module(conv, Renamed(conv), image()).keys() == ALL_DATA


def test_different_parameters_are_pointed_out():
    report = failure(nn.Conv2d(4, 6, 3), nn.Conv2d(4, 6, 3), image())
    assert "the two modules hold different values in weight, bias" in report


def test_without_corresponding_weights_only_the_own_data_counts():
    conv = Block(None).conv
    private = copy.deepcopy(conv)
    with pytest.warns(refops.SuspectResultWarning, match="no parameter with the values of weight"):
        assert check_module(conv, lambda x: private(x), image()).keys() == {"own"}


def test_packed_weights_are_no_fault_but_a_remembered_result_is():
    reference = Block(lambda m, x: m.conv(x))
    packed, remembered = copy.deepcopy(reference.conv), reference(image())
    with pytest.warns(refops.SuspectResultWarning, match="its own copy of conv.weight"):
        assert check_module(reference, Block(lambda m, x: packed(x)), image()).keys() == {"own"}
    report = failure(reference, Block(lambda m, x: remembered), image())
    assert report.startswith("on data=exact, which was generated for the inputs:")


def folded_once(reference):
    """It holds the batch norm's tensors, but has made its scale and shift from them beforehand."""
    mean, var, weight, bias = (tensor.detach() for tensor in per_channel(reference))
    scale = weight / torch.sqrt(var + reference.norm.eps)
    shift = bias - mean * scale
    candidate = copy.deepcopy(reference)
    candidate.function = lambda m, x: m.conv(x) * scale + shift
    return candidate


def test_a_batch_norm_that_was_folded_beforehand_is_no_fault():
    reference = after_conv(lambda m, y: m.norm(y))
    with pytest.warns(refops.SuspectResultWarning, match="its own copy of norm"):
        assert check_module(reference, folded_once(reference), image()).keys() == {"own"}
    reference.norm.reset_parameters()  # now a copy cannot be told from ignoring it
    report = failure(reference, folded_once(reference), image())
    assert "does not read norm." in report
    assert "other values than 0 and 1" in report


def test_a_dropped_bias_after_two_convolutions_is_no_packed_one():
    candidate = separable()
    candidate.function = lambda m, x: F.conv2d(m.conv(x), m.pointwise.weight)
    assert "does not read pointwise.bias" in failure(separable(), candidate, image())


def test_a_function_may_read_the_parameters_of_the_reference():
    conv, x = Block(None).conv, image().half().float()
    before, output = copy.deepcopy(conv.state_dict()), torch.empty(2, 6, 7, 6)

    def kernel(x):
        return output.copy_(F.conv2d(x, conv.weight, conv.bias))

    assert check_module(conv, kernel, x).keys() == ALL_DATA
    assert check_module(conv.forward, kernel, x).keys() == ALL_DATA
    torch.testing.assert_close(conv.state_dict(), before, rtol=0, atol=0)
    conv.half().float()
    report = failure(conv, lambda x: F.conv2d(x, conv.weight.half().float(), conv.bias), x)
    assert report.startswith("on data=wide")


def test_a_neutral_parameter_that_the_candidate_lacks_gives_a_warning():
    reference, candidate = map(after_conv, FAULTS["exact"])
    del candidate.scale
    with pytest.warns(refops.SuspectResultWarning, match="ignores scale would pass too"):
        check_module(reference, candidate, image())


@pytest.mark.parametrize("form", [torch.Tensor.to_sparse, torch.Tensor.to_mkldnn])
def test_a_candidate_may_hold_tensors_that_are_not_dense(form):
    conv = Block(None).conv
    candidate = copy.deepcopy(conv)
    candidate.register_buffer("packed", form(conv.weight.detach()))
    assert check_module(conv, candidate, image()).keys() == ALL_DATA


def test_training_mode_is_pointed_out():
    dropping = nn.Sequential(nn.ReLU(), nn.Dropout())
    with pytest.raises(refops.Unsupported, match=r"for a dropout, use eval\(\)"):
        check_module(dropping, dropping, image())
    assert "but the candidate is not" in failure(copy.deepcopy(dropping).eval(), dropping, image())


def test_tensors_in_a_list_among_the_inputs_are_copied_too():
    residual = image()
    check_module(
        lambda x, rest: x + rest[0], lambda x, rest: rest[0].add_(x), [image(), [residual]]
    )
    assert torch.equal(residual, image())


def test_what_the_reference_gets_wrong_too_is_neither_a_pass_nor_a_failure():
    """In bf16 the eager module rounds three times, where a fused hswish rounds once."""
    pieces = after_conv(lambda m, y: y * ((y + 3) / 6).clamp(0, 1)).bfloat16()
    x = 4 * image().bfloat16()
    with pytest.raises(refops.Unsupported, match="the reference itself fails"):
        check_module(pieces, pieces, x, reruns=())
    assert "own" in check_module(pieces, lambda x: F.hardswish(pieces.conv(x)), x, reruns=())
    assert "the reference fails too" in failure(pieces, lambda x: pieces.conv(x).relu(), x)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_modules_and_autocast(dtype):
    module = after_conv(lambda m, y: m.norm(y).relu() + m.gain)
    name = {torch.float16: "f16", torch.bfloat16: "bf16"}[dtype]
    assert f"dtype={name}" in stated_as(copy.deepcopy(module).to(dtype), image().to(dtype))
    with torch.autocast("cpu", dtype):
        module(image())  # fills autocast's cache of weights
        assert f"dtype={name}" in stated_as(module, image())


def test_inference_mode_and_channels_last():
    with torch.inference_mode():
        module = after_conv(lambda m, y: F.adaptive_avg_pool2d(F.max_pool2d(y, 2), 1).relu())
        line = stated_as(module, image().to(memory_format=torch.channels_last))
    assert line.endswith("stride=2x2 then reduce fn=mean axes=2x3 then relu")


def test_the_candidate_gets_the_inputs_strides_and_may_overwrite_them():
    x, strides = image()[:, ::2, 1:], set()

    def candidate(x):
        strides.add(x.stride())
        return x.relu_()

    check_module(torch.relu, candidate, x)
    assert strides == {x.stride()}
    assert torch.equal(x, image()[:, ::2, 1:])


@pytest.mark.parametrize(
    ("candidate", "report"),
    [
        (lambda x: x.relu().half(), "is 2x4x9x8 float16, but the reference's is 2x4x9x8 float32"),
        (lambda x: x.relu().flatten(), "is 576 float32"),
        (lambda x: None, "returned NoneType"),
        (lambda x: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_result_of_the_wrong_kind_fails(candidate, report):
    assert report in failure(torch.relu, candidate, image())


def test_bad_arguments_are_no_verdict():
    with pytest.raises(TypeError, match="must be a module"):
        check_module(nn.ReLU, nn.ReLU(), image())
    with pytest.raises(TypeError, match="inputs is a tensor"):
        check_module(torch.relu, torch.relu, {"input": image()})
    with pytest.raises(ValueError, match="not stride"):
        check_module(torch.relu, torch.relu, image(), allow="stride=2")
    with pytest.raises(ValueError, match="data"):
        check_module(torch.relu, torch.relu, image(), reruns=["tiny"])
