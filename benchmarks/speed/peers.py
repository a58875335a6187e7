"""What a user would run in place of cryproc. Neither peer stores features or tables."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import librosa
import numpy as np
import soundfile as sf
import soxr
from hmmlearn.hmm import GMMHMM
from numpy.typing import NDArray

_RATE_HZ = 16000
_YAMNET_WINDOW, _YAMNET_HOP, _YAMNET_CLASSES = 15600, 7680, 521


def librosa_features(path: Path, duration_s: float | None = None) -> NDArray[np.float32]:
    """Naithani's recipe: MFCCs, their deltas and delta-deltas and YIN's F0, standardised per file."""
    samples = librosa.load(path, sr=_RATE_HZ, duration=duration_s)[0]
    cepstra = librosa.feature.mfcc(
        y=samples, sr=_RATE_HZ, n_mfcc=13, n_mels=40, n_fft=400, hop_length=200, window="hamming"
    )
    columns = [cepstra, *(librosa.feature.delta(cepstra, order=order) for order in (1, 2))]
    columns.append(librosa.yin(samples, sr=_RATE_HZ, fmin=200, fmax=1000, frame_length=400, hop_length=200))
    stacked = np.vstack(columns).T
    return (stacked - stacked.mean(axis=0)) / stacked.std(axis=0)


def trained_gmm_hmm(states: int, rows: NDArray[np.float32]) -> Any:
    """hmmlearn's own, with ten Gaussians a state, ready for one more iteration at each `fit`."""
    model = GMMHMM(
        states, 10, n_iter=1, random_state=0, transmat_prior=2, weights_prior=2, covars_prior=1, covars_weight=0.1
    ).fit(rows)
    model.init_params = ""
    return model


def yamnet(weights: Path) -> Callable[[Path], list[Any]]:
    """A function that gives YAMNet's class scores for a file, on one thread."""
    from ai_edge_litert.interpreter import Interpreter

    network = Interpreter(str(weights), num_threads=1)
    network.allocate_tensors()
    (inlet,) = network.get_input_details()
    outlet = next(tensor for tensor in network.get_output_details() if tensor["shape"][-1] == _YAMNET_CLASSES)

    def classify(path: Path) -> list[Any]:
        channels, rate_hz = sf.read(path, dtype="float32", always_2d=True)
        weights = np.full(channels.shape[1], 1 / channels.shape[1], np.float32)
        samples = np.pad(soxr.resample(channels @ weights, rate_hz, _RATE_HZ), _YAMNET_WINDOW // 2)
        scores = []
        for window in np.lib.stride_tricks.sliding_window_view(samples, _YAMNET_WINDOW)[::_YAMNET_HOP]:
            network.set_tensor(inlet["index"], window.reshape(inlet["shape"]))
            network.invoke()
            scores.append(network.get_tensor(outlet["index"]))
        return scores

    return classify
