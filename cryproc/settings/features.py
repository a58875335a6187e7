"""The `[features]` table."""

from typing import Self

from pydantic import Field, model_validator

from cryproc.settings.section import Section


class FeatureSettings(Section):
    """The front end of the `hmm` and `lstm` methods. A model only runs on the settings that it was trained with."""

    rate_hz: int = Field(16000, ge=8000, le=96000, description="Sample rate of the analysis.")
    frame_s: float = Field(0.025, ge=0.01, le=0.1, description="Length of a Hamming frame; frames overlap by half.")
    mfccs: int = Field(13, ge=1, le=40, description="Cepstral coefficients, the zeroth included.")
    mfcc_bands: int = Field(40, ge=2, le=128, description="Mel bands under the MFCCs.")
    mfcc_max_hz: float = Field(3800, ge=1000, description="Top of those bands; the default suits any recorder.")
    mel_bands: int = Field(64, ge=8, le=128, description="Stored log-mel bands.")
    mel_max_hz: float = Field(3800, ge=1000, description="Top of the stored bands.")
    min_hz: float = Field(100, ge=0, le=500, description="Bottom of both sets of bands.")
    f0_min_hz: float = Field(200, ge=50, description="Lowest F0 that YIN looks for.")
    f0_max_hz: float = Field(2000, description="Highest F0 that YIN looks for.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if max(self.mfcc_max_hz, self.mel_max_hz, 2 * self.f0_max_hz) > self.rate_hz / 2:
            raise ValueError("mfcc_max_hz and mel_max_hz may reach half of rate_hz, and f0_max_hz a quarter")
        if self.f0_max_hz < 1.5 * self.f0_min_hz:
            raise ValueError("f0_max_hz must be at least 1.5 times f0_min_hz")
        if self.mfccs > self.mfcc_bands:
            raise ValueError("mfccs cannot exceed mfcc_bands")
        return self
