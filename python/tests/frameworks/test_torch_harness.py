"""The harness on torch tensors. Those on the CPU go to and fro by the code that a GPU's do."""

import pytest
import torch
import torch.nn.functional as F

import refops
from refops import _placement

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
DEVICES = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
LINES = ["elemwise fn=add a=3x37 b=3x37"]


def failure_of(kernel, device, suite=LINES, **keywords):
    with pytest.raises(refops.CheckFailed) as caught:
        refops.check(kernel, suite, torch_device=device, shrink=0, **keywords)
    return caught.value.summary.failures[0]


def add_into(case):
    torch.add(case.a, case.b, out=case.dst)


def at_address(tensor, start, count=1):
    """f32 elements, past the checks of PyTorch."""
    storage = torch._C._construct_storage_from_data_pointer(
        tensor.data_ptr() + 4 * start, tensor.device, 4 * count
    )
    return tensor.new_empty(0).set_(storage)


@DEVICES
@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16"])
def test_a_right_kernel_passes_every_run(device, dtype):
    accepts = f"elemwise fn=add dtype={dtype}"
    summary = refops.check(add_into, "smoke", accepts=accepts, torch_device=device, strided=True)
    assert summary.passed == summary.runs["sliced"] > 0


@DEVICES
def test_tensors_are_as_new_ones_are(device):
    def kernel(case):
        a = case.a
        assert (a.device.type, a.storage_offset(), a._base) == (device, 0, None)
        assert a.is_contiguous() and a.untyped_storage().nbytes() == 4 * a.numel()
        assert a.data_ptr() % 256 == 0
        return a.requires_grad_() + case.b

    assert refops.check(kernel, LINES, torch_device=device).passed == 1


@DEVICES
@pytest.mark.parametrize(("start", "said"), [(111, "just past the end"), (-1, "4 bytes before")])
def test_a_stray_store(device, start, said):
    def kernel(case):
        add_into(case)
        at_address(case.dst, start).fill_(1)

    failure = failure_of(kernel, device)
    assert failure.kind == "memory" and said in failure.report


@DEVICES
def test_junk_and_strides(device):
    def ignores_strides(case):
        torch.add(
            *(at_address(t, 0, 111) for t in (case.a, case.b)), out=at_address(case.dst, 0, 111)
        )

    assert failure_of(lambda case: case.dst.mul_(0).add_(case.a + case.b), device).run == "repeat"
    assert failure_of(ignores_strides, device, strided=True).run == "pitched"


@DEVICES
def test_a_worker_after_pytorch_has_run(device):
    def kernel(case):
        return F.conv1d(case.src, case.filter).to(case.src.dtype)

    lines = ["conv src=2x8x300 filter=8x8x3 operands=tf32"]
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        kernel(refops.Case(lines[0], torch_device=device))
        options = {"torch_device": device, "isolate": True, "read_slack": 64}
        assert refops.check(kernel, lines, **options).passed == 1
    finally:
        torch.set_num_threads(threads)


@needs_gpu
def test_the_run_goes_on_after_an_illegal_access():
    def kernel(case):
        if case.shape == (2,):
            case.a[torch.tensor([1 << 20], device="cuda")] = 0
        return case.a + case.b

    lines = [f"elemwise fn=add a={count} b={count}" for count in (2, 3)]
    with pytest.raises(refops.CheckFailed) as caught:
        refops.check(kernel, lines, torch_device="cuda", isolate=True, shrink=0)
    assert str(caught.value.summary) == "1 passed, 1 failed, 0 skipped"


def test_a_lost_device_keeps_the_case_that_lost_it(monkeypatch):
    """A stand-in for CUDA, which refuses all work after an illegal access."""

    def refuse(*arguments):
        raise RuntimeError("an illegal memory access was encountered")

    def kernel(case):
        monkeypatch.setattr(_placement.Placement, "_copy_of", refuse)
        refuse()

    with pytest.raises(refops.CheckFailed, match=r"(?s)a=3x37.*ended early.*illegal memory"):
        refops.check(kernel, [*LINES, "elemwise fn=add a=2 b=2"], torch_device="cpu")


class OnlyDlpack:
    def __init__(self, tensor):
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__


@DEVICES
@pytest.mark.parametrize(
    "dtype", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz"]
)
def test_types_that_numpy_lacks_cross_by_dlpack(device, dtype):
    a = torch.tensor([[-1.5, 0.25], [3, 7]], device=device).to(getattr(torch, dtype)).T
    value = refops.reference("elemwise fn=relu", a=OnlyDlpack(a)).value
    assert (value.dtype.name, value.tolist()) == (dtype, [[0, 3], [0.25, 7]])


def test_the_kernel_keeps_the_floating_point_state_of_its_caller():
    lines = ["elemwise fn=add a=64 b=64 data=subnormal"]
    if not torch.set_flush_denormal(True):
        pytest.skip("this processor cannot flush")
    try:
        assert failure_of(lambda case: case.a + case.b, "cpu", lines).kind == "wrong"
    finally:
        torch.set_flush_denormal(False)
    assert refops.check(lambda case: case.a + case.b, lines, torch_device="cpu").passed == 1
