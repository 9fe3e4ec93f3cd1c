"""Exact solutions of an equation with constant coefficients on a periodic domain, mode by mode."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ffbench.core.domain import Domain
from ffbench.models.assimilation.regression import between_steps
from ffbench.physics.derivatives import FiniteDifferences, Spectral
from ffbench.physics.equations import Equation

FORCING_NODES, FORCING_TIMES, FORCING_MODES = 96, 1000, 400


@dataclass(eq=False)
class Waves:
    """Complex solutions shape · exp(i k · x + rate · t). Only those that show in the first channel are kept.

    Attributes:
        wavevectors: (M, 2).
        rates: (M,).
        shapes: (M, channels), with 1 in the first channel.
    """

    wavevectors: Tensor
    rates: Tensor
    shapes: Tensor

    def at(self, positions: Tensor, times: Tensor) -> Tensor:
        """(N, 2M): the real and imaginary parts of the first channel."""
        phase = positions @ self.wavevectors.T + times[:, None] * self.rates.imag
        size = (times.clamp(min=0)[:, None] * self.rates.real).clamp(min=-200).exp()
        return torch.cat([size * phase.cos(), size * phase.sin()], 1)

    def weights_by_channel(self, weights: Tensor) -> Tensor:
        """(2M, channels, E): the weights on :meth:`at` that give each channel, from those (2M, E) of the first."""
        cosines, sines = weights.chunk(2)
        amplitudes = torch.complex(cosines, -sines)[:, None] * self.shapes[:, :, None]
        return torch.cat([amplitudes.real, -amplitudes.imag])


def has_waves(equation: Equation) -> bool:
    """Whether it is linear, with constant coefficients, no unknown source, and no forcing unless it has one channel.

    This is tried on random fields: the part of the tendency that depends on them must be the same at any place and
    time, and must add up.
    """
    generator, count = torch.Generator().manual_seed(0), len(equation.channels)
    first, second = torch.randn(2, count, 8, 8, generator=generator, dtype=torch.float64)
    here, there = torch.rand(2, 3, 8, 8, generator=generator, dtype=torch.float64)

    def tendency(state: Tensor, place: Tensor) -> Tensor:
        rates = [equation.tendency(i, state.unbind(), FiniteDifferences(0.1), *place) for i in range(count)]
        return torch.stack([rate + torch.zeros_like(state[0]) for rate in rates])

    def free(state: Tensor, place: Tensor) -> Tensor:
        return tendency(state, place) - tendency(0 * state, place)

    if equation.has_unknown_source or (count > 1 and tendency(0 * first, here).any()):
        return False
    return torch.allclose(free(first - 2 * second, here), free(first, there) - 2 * free(second, there))


def scaled(weights: Tensor, factors: Tensor) -> Tensor:
    """The weights (2M,) on :meth:`Waves.at`, with each wave's complex amplitude multiplied by its factor (M,)."""
    cosines, sines = weights.chunk(2)
    amplitudes = torch.complex(cosines, -sines) * factors
    return torch.cat([amplitudes.real, -amplitudes.imag])


def operator(equation: Equation, wavevectors: Tensor, dispersion: Tensor, reference: float) -> Tensor:
    """The equation's matrix (K, channels, channels) at each wavevector, corrected by ``dispersion``.

    The four corrections are the leading terms by which wrong coefficients or any consistent numerical scheme depart
    from the equation: a factor on all rates, the second and fourth powers of the wavenumber, and the square of the
    frequency. ``reference`` is the wavenumber at which each has its stated size.
    """
    gain, second, fourth, temporal = dispersion
    squares = (wavevectors / reference).square().clamp(max=1.5)
    count, zero = len(equation.channels), wavevectors.new_zeros(())

    def matrix(k: Tensor) -> Tensor:
        def column(state: Tensor) -> Tensor:
            fields = list(state[:, None].expand(count, len(k)))
            return torch.stack([equation.tendency(i, fields, Spectral(k), zero, zero, zero) for i in range(count)], 1)

        units = torch.eye(count, dtype=torch.complex128, device=k.device)
        return torch.stack([column(unit) - column(0 * unit) for unit in units], 2)

    def frequency(rates: Tensor) -> Tensor:
        return torch.linalg.eigvals(rates).imag.abs().amax(1)

    rates = matrix(wavevectors * torch.exp(-second * squares - fourth * squares**2))
    relative = frequency(rates) / (frequency(matrix(wavevectors.new_tensor([[reference, 0]]))) + 1e-9)
    return rates * torch.exp(gain + temporal * relative**2)[:, None, None]


def free_waves(equation: Equation, wavevectors: Tensor, dispersion: Tensor, reference: float) -> Waves:
    rates, vectors = torch.linalg.eig(operator(equation, wavevectors, dispersion, reference))
    order = rates.imag.argsort(1)
    rates, vectors = rates.gather(1, order), vectors.mT.take_along_dim(order[..., None], 1)
    shows = vectors[..., 0].abs() > 1e-6
    return Waves(wavevectors[shows.nonzero()[:, 0]], rates[shows], vectors[shows] / vectors[shows][:, :1])


def half_lattice(domain: Domain, modes: int) -> Tensor:
    """The wavevectors (K, 2) of up to ``modes`` cycles, with one of each opposite pair."""
    lattice = torch.cartesian_prod(torch.arange(modes + 1), torch.arange(-modes, modes + 1)).double()
    kept = (lattice.norm(dim=1) <= modes) & ((lattice[:, 0] > 0) | (lattice[:, 1] >= 0))
    return 2 * math.pi * lattice[kept] / lattice.new_tensor(domain.size)


@dataclass(eq=False)
class Forcing:
    """The strongest Fourier modes of a one-channel equation's known forcing.

    Attributes:
        wavevectors: (K, 2).
        amplitudes: (times, K), at evenly spaced times across the record.
        interval: The time between those.
    """

    wavevectors: Tensor
    amplitudes: Tensor
    interval: float

    @classmethod
    def of(cls, equation: Equation, domain: Domain) -> Forcing | None:
        """Read the forcing off the equation, as the tendency of a field at rest."""
        duration, unit = (domain.steps - 1) * domain.time_step, torch.arange(FORCING_NODES).double() / FORCING_NODES
        times = torch.linspace(0, duration, min(FORCING_TIMES, domain.steps), dtype=torch.float64)
        rest = [torch.zeros(1, dtype=torch.complex128)] * len(equation.channels)
        x, y = unit[:, None] * domain.size[0], unit * domain.size[1]
        values = equation.tendency(0, rest, Spectral(torch.zeros(1, 2)), x, y, times[:, None, None]).real
        if not values.any():
            return None
        spectrum = torch.fft.rfft2(values.expand(len(times), FORCING_NODES, FORCING_NODES), norm="forward")
        spectrum[..., 1:] *= 2  # each also stands for its opposite
        cycles = torch.cartesian_prod(torch.fft.fftfreq(FORCING_NODES), torch.fft.rfftfreq(FORCING_NODES)).double()
        wavevectors = 2 * math.pi * FORCING_NODES * cycles / cycles.new_tensor(domain.size)
        rates = operator(equation, wavevectors, torch.zeros(4), 1.0)[:, 0, 0]
        kept = (spectrum.abs().amax(0).flatten() / (rates.abs() + 1 / duration)).topk(FORCING_MODES).indices
        return cls(wavevectors[kept], spectrum.flatten(1)[:, kept], duration / (len(times) - 1))

    def response(self, rates: Tensor) -> Tensor:
        """Each mode's amplitude (times, K) from rest, exact for forcing that is linear between the times."""
        z = rates * self.interval
        z = torch.where(z.abs() < 1e-7, -1e-7, z)  # the constant mode
        decay, average = z.exp(), z.expm1() / z
        amplitudes = self.amplitudes.to(rates.device)
        pushes = self.interval * ((average - 1) / z * amplitudes.diff(dim=0) + average * amplitudes[:-1])
        states = [torch.zeros_like(z)]
        for push in pushes:
            states.append(decay * states[-1] + push)
        return torch.stack(states)

    def at(self, response: Tensor, positions: Tensor, times: Tensor) -> Tensor:
        """(N,), the forced part of the field."""
        places, which = positions.unique(dim=0, return_inverse=True)
        waves = torch.exp(1j * places @ self.wavevectors.to(places).T.to(response.dtype))
        if len(places) * len(response) <= 8 * len(times):  # a few sensors: each one's whole series is cheaper
            return between_steps((response @ waves.T).real, times / self.interval, which)
        return (between_steps(response, times / self.interval) * waves[which]).real.sum(1)
