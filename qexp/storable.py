"""Marks the dataclasses that a saved detector may hold."""

from typing import ClassVar


class Storable:
    """A dataclass that is saved field by field, under its class's name.

    Loading builds only classes that are already imported and registered here, so a file cannot name
    code to run. The names of qexp's own classes and of their fields are part of the detector format.
    """

    registry: ClassVar[dict[str, type]] = {}

    def __init_subclass__(cls) -> None:
        earlier = Storable.registry.get(cls.stored_name(), cls)
        if earlier.__module__ != cls.__module__:
            raise TypeError(f"{cls} would be stored under the same name as {earlier}: rename it.")
        Storable.registry[cls.stored_name()] = cls

    @classmethod
    def stored_name(cls) -> str:
        """The bare name for qexp's classes, so that they can move; the full one for a user's."""
        return cls.__name__ if cls.__module__.startswith("qexp.") else f"{cls.__module__}.{cls.__name__}"
