"""What the two exact simulators share: a fake device's errors, and shots that they draw themselves."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from qiskit.circuit import QuantumCircuit

from qexp.engines.base import Engine
from qexp.engines.shots import Shots

if TYPE_CHECKING:
    from qexp.engines.hardware.devices import Device


@dataclass(frozen=True, kw_only=True)
class Simulator(Engine):
    """An engine that works out exact probabilities, and draws any shots from them.

    Attributes:
        device: A fake IBM device, such as `fake_manila`, whose gates and errors to simulate. Read-out
            `noise` then acts just before the device's own read-out error; gate `noise` is refused.
        layout: The device's qubit for each of the circuit's; None lets the transpiler choose.
        mitigate_readout: Undo the device's read-out error, after any shots are drawn.
    """

    device: str | None = None
    layout: tuple[int, ...] | None = None
    mitigate_readout: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layout is not None:
            object.__setattr__(self, "layout", tuple(self.layout))
        if self.device is not None or self.layout is not None or self.mitigate_readout:
            from qexp.engines.hardware.devices import check_options  # Aer loads only for a device.

            on_device = self.device is not None
            check_options(
                on_device=on_device, layout=self.layout, noise=self.noise, mitigate=self.mitigate_readout
            )

    @property
    def exact(self) -> bool:
        return self.shots is None and self.noise is None and self.device is None

    def footprint(self, circuit: QuantumCircuit) -> dict[str, int]:
        """`transpiled_depth` and `transpiled_two_qubit_gates` on the device; empty with none."""
        return {} if self._device is None else self._device.footprint(circuit)

    @property
    def _gate_noise(self) -> bool:
        return self.noise is not None and self.noise.placement == "gate"

    @property
    def _mixes(self) -> bool:
        """Whether every circuit needs a density matrix."""
        return self._gate_noise or self.device is not None

    @property
    def _device(self) -> "Device | None":
        if self.device is None:
            return None
        from qexp.engines.hardware.devices import Device

        return Device(self.device, self.layout)

    @cached_property
    def _shots(self) -> Shots:
        return Shots(self.shots, self.seed)
