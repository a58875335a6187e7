"""`python -m cryproc.api.precompile` fills numba's cache, so that the first real run does not wait for the compiler."""

import tempfile
import wave
from pathlib import Path

import numpy as np

from cryproc.api.run import run
from cryproc.synth.scene import scene

_RATE_HZ = 16000


def precompile() -> None:
    """Run each method that needs no labels on a clip. Real runs give the kernels exactly the types of later ones."""
    mono = scene(np.random.default_rng(0), duration_s=10, rate_hz=_RATE_HZ, cry_share=0.6).samples
    words = np.repeat(mono.clip(-0.99, 0.99) * 2**31, 2).astype("<i4")
    with tempfile.TemporaryDirectory() as folder:
        clip = Path(folder, "clip.wav")
        with wave.open(str(clip), "wb") as writer:  # 24-bit stereo, which has kernels of its own.
            writer.setparams((2, 3, _RATE_HZ, len(mono), "NONE", ""))
            writer.writeframes(words.view(np.uint8).reshape(-1, 4)[:, 1:].tobytes())
        for method in ("lstm", "coro"):
            run(clip, Path(folder, method), method=method, workers=0, prefect=False)


if __name__ == "__main__":
    precompile()
