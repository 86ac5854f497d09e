"""Writes simulated speech to the working folder, for docs/speakers.md. No real voice is used.

Each voice is a buzz shaped into vowels. The length of its vocal tract shifts their resonances.
"""

from pathlib import Path

import numpy as np
import soundfile

RATE = 8000
VOWELS = np.array([[730, 1090, 2440], [270, 2290, 3010], [300, 870, 2240], [530, 1840, 2480]])


def turn(random, pitch, shift, syllables=10):
    size = RATE // 6
    hertz, sounds = np.fft.rfftfreq(size, 1 / RATE), []
    for formants in random.choice(VOWELS, syllables) * shift:
        buzz = np.diff(np.arange(size + 1) * pitch * random.uniform(0.9, 1.1) // RATE)
        shape = np.sum(1 / (1 + ((hertz[:, None] - formants) / 70) ** 2), axis=1)
        sounds.append(np.fft.irfft(np.fft.rfft(buzz + random.normal(0, 0.02, size)) * shape, size))
    return np.concatenate(sounds)


def write_talk(stem, voices, order, seed):
    """STEM.wav, and STEM.rttm to say who speaks when. `voices` maps a name to (pitch, shift)."""
    random, pieces, lines = np.random.default_rng(seed), [], []
    for name in order:
        pieces += [np.zeros(RATE // 2), turn(random, *voices[name])]
        start, length = sum(map(len, pieces[:-1])) / RATE, len(pieces[-1]) / RATE
        lines.append(f"SPEAKER {stem} 1 {start:.3f} {length:.3f} <NA> <NA> {name} <NA> <NA>\n")
    sound = np.concatenate(pieces)
    soundfile.write(f"{stem}.wav", sound + random.normal(0, 0.001, len(sound)), RATE)
    Path(f"{stem}.rttm").write_text("".join(lines), encoding="utf-8")


def main():
    crowd = {f"p{k}": (100 + 120 * (k * 0.38 % 1), 0.85 + 0.025 * k) for k in range(16)}
    write_talk("crowd", crowd, [*crowd] * 2, seed=1)
    panel = {"a": (110, 0.91), "b": (160, 1.04), "c": (210, 1.19)}
    write_talk("panel", panel, "abacbcabccab", seed=2)


if __name__ == "__main__":
    main()
