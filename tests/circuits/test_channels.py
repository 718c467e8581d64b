import numpy as np
import pytest
from qiskit.quantum_info import PTM, Kraus, SuperOp
from qiskit_aer import noise as aer

from qexp.circuits.channels import CHANNELS, Noise
from qexp.errors import UserError

AER = {
    "bit_flip": lambda eta: aer.pauli_error([("X", eta), ("I", 1 - eta)]),
    "phase_flip": lambda eta: aer.pauli_error([("Z", eta), ("I", 1 - eta)]),
    "bit_phase_flip": lambda eta: aer.pauli_error([("Y", eta), ("I", 1 - eta)]),
    "depolarizing": lambda eta: aer.depolarizing_error(4 * eta / 3, 1),
    "amplitude_damping": aer.amplitude_damping_error,
    "phase_damping": aer.phase_damping_error,
}


def superoperator(noise):
    return SuperOp(Kraus(list(noise.kraus))).data


def effect(channel, eta):
    """The operator whose expectation is the probability of reading 1 after the channel."""
    return sum(k.conj().T @ np.diag([0, 1]) @ k for k in Noise.named(channel, eta).kraus)


@pytest.mark.parametrize("eta", [0, 0.3, 1])
@pytest.mark.parametrize("channel", CHANNELS)
def test_channels_are_aers(channel, eta):
    expected = AER[channel](eta).to_quantumchannel().data
    np.testing.assert_allclose(superoperator(Noise.named(channel, eta)), expected, atol=1e-12)


@pytest.mark.parametrize("eta", [0.1, 0.5])
def test_readout_identities_hold_for_every_state(eta):
    for channel in ("phase_flip", "phase_damping"):
        np.testing.assert_allclose(effect(channel, eta), np.diag([0, 1]), atol=1e-14)
    for channel in ("bit_flip", "bit_phase_flip"):
        np.testing.assert_allclose(effect(channel, eta), np.diag([eta, 1 - eta]), atol=1e-14)


def test_operators_typed_with_four_digits_become_an_exact_channel():
    noise = Noise([[[1, 0], [0, 0.8367]], [[0, 0.5477], [0, 0]]])
    np.testing.assert_allclose(PTM(Kraus(list(noise.kraus))).data[0], [1, 0, 0, 0], atol=1e-14)
    np.testing.assert_allclose(noise.kraus, Noise.named("amplitude_damping", 0.3).kraus, atol=1e-4)


def test_diluting_mixes_with_the_identity():
    noise = Noise.named("amplitude_damping", 0.6, "gate")
    diluted = noise.diluted(0.25)
    np.testing.assert_allclose(
        superoperator(diluted), 0.75 * np.eye(4) + 0.25 * superoperator(noise), atol=1e-14
    )
    assert diluted.placement == "gate"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Noise.named("bitflip", 0.1), "Did you mean 'bit_flip'"),
        (lambda: Noise.named("bit_flip", 1.5), "1.5"),
        (lambda: Noise.named("bit_flip", float("nan")), "nan"),
        (lambda: Noise.named("bit_flip", 0.1, "gates"), "Did you mean 'gate'"),
        (lambda: Noise([np.eye(3)]), "2x2"),
        (lambda: Noise([0.9 * np.eye(2)]), "lose probability"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(UserError, match=message):
        make()
