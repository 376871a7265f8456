"""A run's records, under the names that the command line reads them by."""

from deixis.batch.folder.records import RunFolder
from deixis.batch.folder.records import SampleRecord as Record

__all__ = ["Record", "RunFolder"]
