"""Run as a program: read damaged copies of files under a cap on memory, and print what goes wrong.

Arguments: the number of copies, then the files. Only ``InputError`` may come of it, and nothing on the terminal.
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np

import SegConsensusLib as sc

CHECKSUMMED = (".nii.gz", ".mgz", ".png")


def content(path):
    return {name: (mask.start, mask.data.tobytes()) for name, mask in sc.read(path).structures.items()}


def main(copies, paths):
    for path in paths:
        content(path)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**29,) * 2)
    for path in paths:
        rng, sound, expected = np.random.default_rng(0), path.read_bytes(), content(path)
        for copy in range(copies):
            damaged, cut = bytearray(sound), copy % 3 == 0
            if cut:
                del damaged[rng.integers(len(sound)) :]
            for _ in range(0 if cut else rng.integers(1, 4)):
                place = rng.integers(min(len(sound), 400) if copy % 3 == 1 else len(sound))
                damaged[place] = rng.choice([0, 127, 255, ord("9"), ord("-"), rng.integers(256)])
            path.write_bytes(damaged)
            start = time.process_time()
            try:
                if content(path) != expected and (cut or path.name.endswith(CHECKSUMMED)):
                    print(f"{path.name}, copy {copy}: read wrongly")
            except sc.InputError as error:
                if path.name not in str(error) or "\n" in str(error):
                    print(f"{path.name}, copy {copy}: unclear: {error}")
            except Exception as error:
                print(f"{path.name}, copy {copy}: {error!r}")
            if time.process_time() - start > 5:
                print(f"{path.name}, copy {copy}: slow")
        path.write_bytes(sound)


if __name__ == "__main__":
    main(int(sys.argv[1]), list(map(Path, sys.argv[2:])))
