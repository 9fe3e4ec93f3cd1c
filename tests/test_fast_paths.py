"""The fast paths give what plain PyTorch gives in float64, and keep the host from waiting for a GPU."""

import copy
from dataclasses import replace

import pytest
import torch
from helpers import bound, random_record
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from ffbench.core import patches
from ffbench.core.records import Observations, Queries
from ffbench.models import FieldFormer, Hybrid, layers
from ffbench.models.fieldformer import model as fieldformer
from ffbench.models.hybrid import muon
from ffbench.models.layers import precision, products
from ffbench.models.layers.dropout import dropout


def paper_size(**settings):
    record = random_record(0, sensors=20, steps=40, channels=1, missing=0.2)
    sizes = {"sensors": 32, "radius": 3, "tokens": 128, "width": 128, "layers": 3, "heads": 4, "jitter": 0.0}
    model = bound(FieldFormer(**sizes, hide_sensors=0.0, **settings), record, periodic=True)
    return model, record


def drawn(model, record):
    return model.sampling.draw(record, model.problem.domain, record.visible.nonzero()[::40], torch.Generator())


def by_pytorch_layers(block, tokens, visible):
    """``block`` as nn.TransformerEncoderLayer computes it from the same weights."""
    layer = nn.TransformerEncoderLayer(128, 4, 256, 0.0, "gelu", batch_first=True, norm_first=True)
    attention, (norm, feed) = block.attention, block.feed
    parts = {
        "norm1": block.norm,
        "norm2": norm,
        "linear1": feed[0],
        "linear2": feed[2],
        "self_attn.out_proj": attention.out,
    }
    weights = {f"{name}.{key}": value for name, part in parts.items() for key, value in part.named_parameters()}
    for key in ("weight", "bias"):
        projections = (attention.query, attention.key, attention.value)
        weights[f"self_attn.in_proj_{key}"] = torch.cat([getattr(each, key) for each in projections])
    return torch.func.functional_call(layer, weights, (tokens,), {"src_key_padding_mask": ~visible})


@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-4), (True, 0.04)])
def test_outputs_and_gradients_match_float64(monkeypatch, bfloat16, tolerance):
    monkeypatch.setattr(precision, "has_bfloat16", lambda device: bfloat16)
    monkeypatch.setattr(fieldformer, "CACHED_VALUES", 5 * 128 * 128)
    model, record = paper_size()
    reference, batch = copy.deepcopy(model).double().train(), drawn(model, record)
    with torch.no_grad():
        predicted = model.eval()(batch.sample)
    trained = model.train()(batch.sample)
    trained.square().mean().backward()

    monkeypatch.setattr(layers.Block, "forward", by_pytorch_layers)
    monkeypatch.setattr(layers.Block, "pooled", lambda block, *given: layers.masked_mean(block(*given), given[1]))
    queries = Queries(batch.sample.queries.coordinates.double(), batch.sample.queries.sensors)
    sample = replace(batch.sample, values=batch.sample.values.double(), positions=batch.sample.positions.double())
    expected = reference(replace(sample, queries=queries))
    expected.square().mean().backward()

    def gradient(each):
        return torch.cat([parameter.grad.flatten() for parameter in each.parameters()])

    for found, right in ((predicted, expected), (trained, expected), (gradient(model), gradient(reference))):
        assert (found - right).norm() < tolerance * right.norm()


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_is_unbiased_and_independent(rate):
    torch.manual_seed(0)
    first, second = (dropout(torch.ones(700, 1000), rate) for _ in range(2))
    assert (first == 0).float().mean().item() == pytest.approx(rate, abs=0.003)
    assert first.mean().item() == pytest.approx(1, abs=0.003)
    for other in (second, first.roll(1, 0), first.roll(1, 1)):
        assert ((first == 0) & (other == 0)).float().mean().item() == pytest.approx(rate**2, abs=0.003)


@pytest.mark.parametrize(("inputs", "outputs"), [(16, 48), (48, 16)])
def test_onednn_products_have_the_right_first_and_second_derivatives(monkeypatch, inputs, outputs):
    monkeypatch.setattr(products, "HAS_ONEDNN", torch.backends.mkldnn.is_available())
    torch.manual_seed(0)
    start = [torch.randn(8, 130, inputs), torch.randn(outputs, inputs) / 5, torch.randn(outputs)]

    def derivatives(linear, dtype):
        given = [each.to(dtype).requires_grad_() for each in start]
        answer = linear(*given)
        first = torch.autograd.grad(answer.sin().sum(), given, create_graph=True)
        return answer, *first, *torch.autograd.grad(sum(each.square().mean() for each in first), given)

    ours, right = derivatives(products.linear, torch.float32), derivatives(nn.functional.linear, torch.float64)
    for found, expected in zip(ours, right, strict=True):
        assert (found - expected).norm() < 1e-4 * expected.norm()


@pytest.mark.parametrize("size", [1, 30])  # at 30 the exponentials overflow
def test_attention_in_bfloat16_hides_keys_at_any_size_of_score(size):
    torch.manual_seed(0)
    attention, tokens, keep = layers.Attention(16, 2).eval(), torch.randn(6, 10, 16), torch.rand(6, 10) < 0.6
    keep[:, 0], keep[5] = True, False
    tokens = torch.where(keep[..., None], tokens, size * tokens)
    with torch.no_grad():
        expected = attention(tokens, tokens, tokens, keep)
        with torch.autocast("cpu", torch.bfloat16):
            found = attention.among(tokens, keep)
    assert found.isfinite().all()
    torch.testing.assert_close(found[keep].float(), expected[keep], atol=0.02, rtol=0)


def test_a_step_never_reads_from_the_device_or_copies_to_it(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), options=None):
            name = function.__name__.partition(".")[0]
            masked = (
                name.startswith("index")
                and isinstance(arguments[1], list)
                and any(each is not None and each.dtype == torch.bool for each in arguments[1])
            )
            assert not masked, name
            assert name not in {"_local_scalar_dense", "nonzero", "masked_select", "_unique2", "lift_fresh"}
            return function(*arguments, **options or {})

    (model, record), generator = paper_size(), torch.Generator()
    readings = record.visible.nonzero()[::40]
    model.train().training_step(drawn(model, record))  # which puts the constants on the device
    with Watch():
        model.training_step(model.sampling.draw(record, model.problem.domain, readings, generator)).backward()
        assert torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0).shape == ()


@pytest.mark.slow
def test_the_encoder_compiles_as_one_graph():
    model, _ = paper_size(dropout=0.1)
    features, visible = torch.randn(2, 16, 7), torch.rand(2, 16) < 0.8
    whole = torch.compile(FieldFormer.encode, backend="eager", fullgraph=True)
    assert whole(model.train(), features, visible).shape == (2, 128)
    torch.testing.assert_close(whole(model.eval(), features, visible), model.encode(features, visible))


@pytest.mark.parametrize("seed", range(4))
def test_patches_answer_for_every_sensor_once(seed):
    torch.manual_seed(seed)
    positions = torch.rand(65 + 97 * seed, 2) * torch.tensor([1.0, 1 + seed])
    cut = patches.Patches.of(positions, torch.rand(len(positions)) < 0.9)
    assert cut.members[cut.patch, cut.place].tolist() == list(range(len(positions)))
    assert all(len(set(members)) == patches.PATCH for members in cut.members.tolist())
    assert cut.members.numel() < 2 * len(positions)


def test_a_patch_answers_as_a_network_of_its_members_would():
    record = random_record(0, sensors=150, steps=20)
    model = bound(Hybrid(window=8, margin=6, mixes=2), record)
    for parameter in (model.head[-1].weight, model.affinities.table):
        nn.init.normal_(parameter, std=0.1)
    everyone = Queries.at_sensors(record.positions, torch.arange(150), torch.full((150,), 9))
    answers, members = model.predict(record, everyone).mean, record.patches.members[2]
    alone = Observations(record.positions[members], record.values[members])
    expected = model.predict(alone, Queries.at_sensors(alone.positions, torch.arange(20), torch.full((20,), 9))).mean
    torch.testing.assert_close(answers[members[:20]], expected, atol=1e-4, rtol=0)
    assert model.predict(record, Queries.anywhere(everyone.coordinates + 0.01)).mean.isfinite().all()


@pytest.mark.parametrize("horizon", [0, 2])
def test_training_in_patches_hides_its_targets(horizon):
    record = random_record(1, sensors=150, steps=40)
    model = bound(Hybrid(window=8, margin=6), record)
    sampling = replace(model.sampling, horizon=horizon, gaps=replace(model.sampling.gaps, copied=0.5))
    batch = sampling.draw(record, model.problem.domain, record.visible.nonzero()[::900], torch.Generator())
    queries, sample = batch.sample.queries, batch.sample
    sensors = torch.cdist(queries.positions, record.positions).argmin(1)
    known = ~batch.targets.isnan()
    assert torch.equal(batch.targets[known], record.values[sensors, queries.steps][known])
    assert (
        sample.values[sample.owner, queries.sensors, queries.steps - sample.steps[sample.owner, 0]][known].isnan().all()
    )


@pytest.mark.parametrize("bfloat16", [False, True])
def test_stacked_muon_takes_pytorchs_steps(monkeypatch, bfloat16):
    monkeypatch.setattr(muon, "has_bfloat16", lambda device: bfloat16)
    torch.manual_seed(0)
    start = [torch.randn(shape) / 10 for shape in [(24, 8), (8, 16), (24, 8), (8, 20), (8, 16)]]
    ours, theirs = ([nn.Parameter(each.clone()) for each in start] for _ in range(2))
    optimisers = muon.StackedMuon(ours, 0.02, 0.5), torch.optim.Muon(theirs, 0.02, 0.5, adjust_lr_fn="match_rms_adamw")
    for _ in range(5):
        for scale, (one, other) in enumerate(zip(ours, theirs, strict=True)):
            one.grad = other.grad = torch.randn_like(one) * 10**scale
        for optimiser in optimisers:
            optimiser.step()
    for first, one, other in zip(start, ours, theirs, strict=True):
        assert (one - other).norm() < 0.04 * (other - first).norm()  # PyTorch's side has bfloat16's rounding
