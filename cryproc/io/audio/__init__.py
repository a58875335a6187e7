"""Recordings in any format, as mono blocks at the rate of the analysis."""

from cryproc.io.audio.arrays import to_mono, write_wav
from cryproc.io.audio.quality import Quality
from cryproc.io.audio.reader import Audio, open_audio
from cryproc.io.audio.source import AudioInfo

__all__ = ["Audio", "AudioInfo", "Quality", "open_audio", "to_mono", "write_wav"]
