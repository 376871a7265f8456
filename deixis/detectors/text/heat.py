"""Former place of `text.relevance`."""

from deixis.detectors.text.relevance import crop_chance

__all__ = ["crop_chance"]
