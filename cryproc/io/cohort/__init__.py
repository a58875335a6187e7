"""Which recordings a run covers: those of a folder, an S3 prefix, a manifest or a single file."""

from cryproc.io.cohort.discovery import discover
from cryproc.io.cohort.records import Cohort, LabelSource, Recording

__all__ = ["Cohort", "LabelSource", "Recording", "discover"]
