import pytest
import torch
from helpers import bound, random_record

from ffbench.core.errors import FFBenchError
from ffbench.core.records import Observations, Queries
from ffbench.models import FieldFormer, FieldFormerGamma, FieldFormerMLP, FourierMLP, ImputeFormer, RecFNO, Senseiver
from ffbench.models.layers import Block, attend
from ffbench.models.recfno import FourierLayer
from ffbench.models.svgp.model import strongest_cycles
from ffbench.runner import configs
from ffbench.runner.parser import Runner

QUERIES = Queries.anywhere(torch.rand(40, 3, generator=torch.Generator().manual_seed(1)) * torch.tensor([1, 1, 29]))
FAMILY = [FieldFormer, FieldFormerGamma, FieldFormerMLP]


def ask(model, record, queries=QUERIES):
    return model.predict(record, queries).mean


@pytest.mark.parametrize("kind", [*FAMILY, RecFNO, ImputeFormer, Senseiver])
def test_the_order_of_sensors_and_silent_sensors_change_nothing(kind):
    record = random_record(0)
    model = bound(kind(), record)
    positions = torch.cat([torch.rand(3, 2), record.positions.flip(0)])
    values = torch.cat([torch.full((3, 30, 2), torch.nan), record.values.flip(0)])
    torch.testing.assert_close(ask(model, Observations(positions, values)), ask(model, record), atol=1e-5, rtol=0)


@pytest.mark.parametrize("kind", FAMILY)
@pytest.mark.parametrize("scaling", ["none", "standardise"])
def test_missing_readings_are_masked_not_padded(kind, scaling):
    """Room for more sensors than exist, or for more tokens than are visible, must not change the answer."""
    record = random_record(0, sensors=3)
    padded = Observations(
        torch.cat([record.positions, torch.rand(5, 2)]), torch.cat([record.values, torch.full((5, 30, 2), torch.nan)])
    )
    tight = ask(bound(kind(sensors=3, local_scaling=scaling), record), record)
    for settings in ({"sensors": 8}, {"sensors": 8, "tokens": 51}):
        roomy = ask(bound(kind(**settings, local_scaling=scaling), record), padded)
        torch.testing.assert_close(roomy, tight, atol=1e-5, rtol=0)


def test_imputeformer_answers_between_sensors_from_their_readings():
    record = random_record(0, missing=0)
    weights = torch.cdist(QUERIES.positions.double(), record.positions.double()) ** -2
    expected = torch.einsum("ns,snc->nc", weights, record.values[:, QUERIES.steps].double()) / weights.sum(1)[:, None]
    torch.testing.assert_close(ask(bound(ImputeFormer(), record), record), expected.float(), atol=1e-5, rtol=0)


def test_a_missing_channel_differs_from_a_zero():
    record = random_record(0, missing=0)
    model = bound(FieldFormer(), record)
    blank, zero = (record.values.index_fill(2, torch.tensor([1]), fill) for fill in (torch.nan, 0))
    assert (ask(model, Observations(record.positions, blank)) != ask(model, Observations(record.positions, zero))).all()


def test_fieldformer_is_invariant_to_shifts_round_a_periodic_domain():
    record, shift = random_record(0), torch.tensor([0.6, 0.3, 0])
    model = bound(FieldFormer(), record, periodic=True)
    moved = Observations((record.positions + shift[:2]) % 1, record.values)
    answers = ask(model, moved, Queries.anywhere(QUERIES.coordinates + shift))
    torch.testing.assert_close(answers, ask(model, record), atol=1e-5, rtol=0)


def test_fieldformer_uses_a_new_sensor_and_ignores_a_far_one():
    record, query = random_record(0), Queries.anywhere(torch.tensor([[0.5, 0.5, 10.0]]))
    model = bound(FieldFormer(), record)

    def with_sensor(x):
        positions = torch.cat([record.positions, torch.tensor([[x, 0.5]])])
        return ask(model, Observations(positions, torch.cat([record.values, torch.ones(1, 30, 2)])), query)

    assert torch.equal(with_sensor(9.0), ask(model, record, query))
    assert not torch.allclose(with_sensor(0.51), ask(model, record, query))


@pytest.mark.parametrize("kind", [*FAMILY, RecFNO, ImputeFormer, Senseiver])
def test_an_empty_context_gives_the_mean_and_unread_channels_give_zero(kind):
    record = random_record(0, channels=1)
    model = bound(kind(), record, outputs=["eta", "u", "v"])
    model.mean.fill_(7)
    assert (ask(model, record)[:, 1:] == 0).all()
    empty = Observations(record.positions, record.values * torch.nan)
    assert (ask(model, empty) == torch.tensor([7, 0, 0])).all()


def test_an_unfitted_model_does_not_answer():
    with pytest.raises(FFBenchError, match="not fitted"):
        ask(FieldFormer(), random_record(0))


def test_the_paper_preset_has_the_papers_size():
    files = [{"data": configs.read_section("data", "swe"), "model": configs.read_section("model", "fieldformer_paper")}]
    model = bound(Runner("fit", files).new_model(), random_record(0, channels=1))
    assert (model.tokens, model.width, model.layers) == (128, 128, 3)
    assert model.parameter_count() == pytest.approx(0.41e6, rel=0.06)


def test_gamma_is_learned():
    record = random_record(0)
    model = bound(FieldFormer(), record)
    model.estimate(record, QUERIES).mean.square().sum().backward()
    assert (model.log_gamma.grad != 0).all()


def test_the_block_is_torchs_encoder_layer():
    torch.manual_seed(0)
    ours = Block(16, 4, 32)
    theirs = torch.nn.TransformerEncoderLayer(16, 4, 32, 0, "gelu", batch_first=True, norm_first=True)
    parts = ours.attention.query, ours.attention.key, ours.attention.value
    theirs.self_attn.in_proj_weight.data = torch.cat([part.weight for part in parts])
    theirs.self_attn.in_proj_bias.data = torch.cat([part.bias for part in parts])
    theirs.self_attn.out_proj, theirs.linear1, theirs.linear2 = ours.attention.out, ours.feed[1][0], ours.feed[1][2]
    tokens, keep = torch.randn(5, 9, 16), torch.rand(5, 9) < 0.7
    torch.testing.assert_close(ours(tokens, keep), theirs(tokens, src_key_padding_mask=~keep))


def test_bfloat16_attention_agrees_with_float64():
    torch.manual_seed(0)
    parts, keep = torch.randn(3, 4, 9, 16).bfloat16(), torch.rand(4, 9) < 0.7
    torch.testing.assert_close(attend(*parts, 2, keep).double(), attend(*parts.double(), 2, keep), atol=0.03, rtol=0)


def test_the_fourier_layer_is_the_usual_fft_one():
    torch.manual_seed(0)
    layer, image = FourierLayer(3, 2), torch.randn(9, 9, 4, 3)
    spectrum, weights = torch.fft.rfft2(image, dim=(0, 1)), torch.view_as_complex(layer.spectral)
    kept = torch.zeros_like(spectrum)
    kept[-2:, :2], kept[:2, :2] = spectrum[-2:, :2] @ weights[:2], spectrum[:2, :2] @ weights[2:]
    torch.testing.assert_close(layer(image), torch.fft.irfft2(kept, (9, 9), dim=(0, 1)) + layer.pointwise(image))


def test_the_voronoi_image_skips_hidden_sensors():
    record = Observations(
        torch.tensor([[0.0, 0.5], [0.4, 0.5], [1.0, 0.5]]), torch.tensor([1, torch.nan, 3]).view(3, 1, 1)
    )
    image = bound(RecFNO(grid=4, modes=2), record).voronoi(record.positions, record.values.view(1, 3, 1))
    assert image[:, 0, 0].view(4, 4).tolist() == [[1] * 4, [1] * 4, [3] * 4, [3] * 4]
    assert image[:, 0, 1].sum() == 2


@pytest.mark.parametrize(("kind", "adjacent"), [(ImputeFormer, True), (RecFNO, False), (Senseiver, False)])
def test_only_models_that_say_so_see_adjacent_times(kind, adjacent):
    record, query = random_record(0, missing=0), Queries.anywhere(torch.tensor([[0.5, 0.5, 10.0]]))
    record.values[0, 10] = torch.nan
    model, record = bound(kind(), record), Observations(record.positions, record.values)
    changed = Observations(record.positions, record.values.index_fill(1, torch.tensor([11]), 9))
    assert model.sees_adjacent_times == adjacent
    assert torch.equal(ask(model, record, query), ask(model, changed, query)) != adjacent


@pytest.mark.parametrize("periodic", [False, True])
def test_fourier_features_wrap_only_where_the_domain_does(periodic):
    record = random_record(0)
    points = torch.tensor([[0, 0.3, 0], [1, 0.3, 0], [0, 0.3, 29]])
    here, across, later = ask(bound(FourierMLP(shortest_period=7), record, periodic), record, Queries.anywhere(points))
    assert torch.allclose(here, across, atol=1e-5) == periodic
    assert not torch.allclose(here, later, atol=1e-5)


def test_the_periodogram_finds_two_tones_and_their_shares():
    steps = torch.arange(2000)
    values = (2 * torch.sin(2 * torch.pi * steps / 37) + torch.sin(2 * torch.pi * steps / 11)).view(1, -1, 1)
    frequencies, shares = strongest_cycles(values, 2)
    assert (1 / frequencies[0]).tolist() == pytest.approx([37, 11], rel=1e-3)
    assert shares[0].tolist() == pytest.approx([0.8, 0.2], rel=0.02)
