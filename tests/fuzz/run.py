"""run.py TARGET SECONDS: builds fuzz_TARGET.c with libFuzzer and runs it under a memory cap.

The corpus starts from `seeds(directory)` in seeds_TARGET.py, which needs the ordinary build. It is
kept in build-fuzz/, as is any input that fails.
"""

import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build-fuzz"


def main(target, seconds):
    options = ["C_COMPILER=clang", "ASM_COMPILER=clang"]
    configure = ["cmake", "-S", ROOT, "-B", BUILD, "-GNinja", *(f"-DCMAKE_{o}" for o in options)]
    configure += ["-DIOTRAIL_TESTS=ON", "-DIOTRAIL_SANITIZE=fuzzer-no-link,address,undefined"]
    subprocess.run(configure, check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["ninja", "-C", BUILD, f"fuzz_{target}"], check=True)

    corpus = BUILD / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    sys.path.append(str(ROOT / "tests"))
    with tempfile.TemporaryDirectory() as directory:
        for index, seed in enumerate(
            importlib.import_module(f"seeds_{target}").seeds(Path(directory))
        ):
            (corpus / f"seed{index}").write_bytes(seed)

    limits = [f"-max_total_time={seconds}", "-rss_limit_mb=1024", "-timeout=20", "-max_len=65536"]
    command = [BUILD / "bin" / f"fuzz_{target}", corpus, f"-artifact_prefix={BUILD}/", *limits]
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        return subprocess.run(
            [*command, "-print_final_stats=1", "-verbosity=0"], cwd=directory
        ).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
