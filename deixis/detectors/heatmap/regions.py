"""Former place of `instances.proposals`."""

from deixis.detectors.instances.proposals import enlarged

__all__ = ["enlarged"]
