"""`preprocessing=bands` and `preprocessing=envelope`: features with their settings beside the others."""

from dataclasses import dataclass

from qexp.errors import require
from qexp.preprocessing.features import Features
from qexp.preprocessing.pipeline import Preprocessing
from qexp.preprocessing.spectra import Bands, Envelope


@dataclass(frozen=True, kw_only=True)
class BandPreprocessing(Preprocessing):
    """Preprocessing whose features are `Bands`, which explains `bands`."""

    bands: int | tuple[float, ...] = Bands.bands  # type: ignore[assignment]

    def __post_init__(self) -> None:
        super().__post_init__()
        _set_features(self, Bands(bands=self.bands))


@dataclass(frozen=True, kw_only=True)
class EnvelopePreprocessing(Preprocessing):
    """Preprocessing whose features are an `Envelope`, which explains these settings."""

    frequencies: float | tuple[float, ...]
    harmonics: int = Envelope.harmonics
    band: tuple[float, ...] | None = None
    tolerance: float = Envelope.tolerance

    def __post_init__(self) -> None:
        super().__post_init__()
        frequencies = [self.frequencies] if isinstance(self.frequencies, int | float) else self.frequencies
        envelope = Envelope(
            frequencies=frequencies, harmonics=self.harmonics, band=self.band, tolerance=self.tolerance
        )
        _set_features(self, envelope)


def _set_features(preprocessing: Preprocessing, features: Features) -> None:
    name = type(features).__name__.lower()
    # A copy with other settings still holds the features of its original.
    require(
        preprocessing.features in ("auto", "plain") or isinstance(preprocessing.features, type(features)),
        f"preprocessing={name} computes its own features. Leave preprocessing.features out.",
    )
    object.__setattr__(preprocessing, "features", features)
