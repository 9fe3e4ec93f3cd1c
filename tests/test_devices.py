"""What can be tested of the GPU's paths without one."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch
from elsewhere import DEVICE, Elsewhere, Remote, send
from helpers import MODELS, bound, data, random_record, simulation, tiny_model
from torch._dynamo.backends.common import aot_autograd

from ffbench.core import hardware
from ffbench.core.errors import FFBenchError
from ffbench.models import FieldFormer, Network
from ffbench.models.trainers import chosen_device, hardware_of
from ffbench.runner.parser import Runner
from ffbench.runner.training import bound_model
from ffbench.workflows.shared.models import on_device


@pytest.fixture(autouse=True)
def fresh_caches():
    yield
    hardware.constant.cache_clear()
    hardware.compiled.cache_clear()


def test_the_stand_in_refuses_what_a_gpu_refuses():
    with Elsewhere():
        remote = torch.ones(3, device=DEVICE)
        assert (remote[torch.arange(2)] * torch.tensor(2)).cpu().tolist() == [2, 2]
        for fault in (lambda: remote + torch.ones(3), lambda: torch.ones(3)[remote.long()], remote.numpy):
            with pytest.raises(AssertionError):
                fault()


@pytest.mark.parametrize(
    ("name", "source"),
    [*((name, "Heat") for name in MODELS), ("assimilation", "PollutionSim"), ("assimilation", "ShallowWater")],
)
def test_a_model_that_is_prepared_on_the_cpu_answers_alike_on_another_device(monkeypatch, name, source):
    monkeypatch.setattr(torch, "autocast", lambda *_: nullcontext())  # which does not know the stand-in
    runner = Runner("fit", [{"data": data(source=simulation(source)), "model": tiny_model(name)}])
    runner.regime.select()
    model, examples = bound_model(runner, prepared=True).eval(), runner.regime.current.validation
    expected = model.predict(examples.record, examples.queries).mean
    with Elsewhere():  # train() empties GPyTorch's caches
        found = send(model).train().eval().predict(examples.record, examples.queries).mean
        assert isinstance(found, Remote)
        torch.testing.assert_close(found.cpu(), expected, atol=1e-4, rtol=1e-3)
        model.calibrate_intervals(examples)
        if isinstance(model, Network) and not model.physics:
            record = runner.regime.current.training_record.to(DEVICE)
            batch = model.sampling.draw(record, model.problem.domain, record.visible.nonzero()[::60], torch.Generator())
            assert model.train().training_step(batch).isfinite()


def refuse(*_):
    raise RuntimeError("no compiler")


@pytest.mark.slow
@pytest.mark.parametrize("backend", [refuse, aot_autograd(fw_compiler=lambda graph, _: graph, bw_compiler=refuse)])
@pytest.mark.filterwarnings("ignore:Your compiler for AOTAutograd")
def test_a_failed_compilation_falls_back_to_eager_mode(monkeypatch, backend):
    monkeypatch.setattr(torch, "compile", lambda function, real=torch.compile, **_: real(function, backend=backend))
    square, values = hardware.Compiled(lambda x: x * x, False), torch.tensor([1.0, 3.0], requires_grad=True)
    with pytest.warns(UserWarning, match="goes on without it") as warned:
        for _ in range(2):
            square(values).sum().backward()
    assert sum("goes on" in str(each.message) for each in warned) == 1
    assert values.grad.tolist() == [4, 12]


@pytest.mark.parametrize(("accumulation", "mode"), [(1, "reduce-overhead"), (4, None)])
@pytest.mark.slow
def test_cuda_graphs_are_left_out_under_gradient_accumulation(monkeypatch, accumulation, mode):
    modes, output = [], torch.zeros(2, 48)

    def replaying(function, mode, dynamic):
        modes.append(mode)
        return lambda *arguments: output.add_(1)

    monkeypatch.setattr(torch, "compile", replaying)
    monkeypatch.setattr("ffbench.models.fieldformer.model.WORTH_COMPILING", 1)
    model = bound(FieldFormer(), random_record(0)).train()
    model.trainer = SimpleNamespace(accumulate_grad_batches=accumulation)
    first, second = (model._encode_fast(SimpleNamespace(is_cuda=True), None) for _ in range(2))
    assert modes == [mode]
    assert (first.mean(), second.mean()) == (1, 2)


def test_the_device_option(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    for name, accelerator, devices in [("auto", "cuda", 1), ("cpu", "cpu", 1), ("cuda:1", "cuda", [1])]:
        with on_device(name):
            assert hardware_of(chosen_device()) == {"accelerator": accelerator, "devices": devices}
    for name, message in [("cuda:2", "the last is cuda:1"), ("mps", "takes auto, cpu")]:
        with pytest.raises(FFBenchError, match=message):
            on_device(name)
