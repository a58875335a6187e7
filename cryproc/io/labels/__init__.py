"""Label files: LAB, HTK, Audacity, TextGrid, ELAN and RTTM."""

from cryproc.io.labels.formats import FORMATS, write_labels
from cryproc.io.labels.marks import NotLabels
from cryproc.io.labels.reading import LabelFile, check_against_audio, read_labels
from cryproc.io.labels.reference import labels_for_task

__all__ = ["FORMATS", "LabelFile", "NotLabels", "check_against_audio", "labels_for_task", "read_labels", "write_labels"]
