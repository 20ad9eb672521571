"""Check that no code built for AVX2 or AVX-512 can stand in for code built without it.

The linker keeps one copy of an inline function that several objects define. If it keeps the
AVX-512 copy, the library crashes, but only on older CPUs.

Usage: python .ci/check_symbols.py BUILD_FOLDER
"""

import re
import subprocess
import sys
from collections import defaultdict
from itertools import combinations
from pathlib import Path


def weak_functions(objects: list[Path]) -> set[str]:
    command = ["nm", "--defined-only", "--demangle", *map(str, objects)]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return set(re.findall(r"^\w+ W (.+)$", listing, re.MULTILINE))


def main(build: Path) -> None:
    objects = defaultdict(list)
    for path in build.rglob("*.cpp.o"):
        level = re.search(r"kernels_(avx\w+)\.dir", str(path))
        objects[level[1] if level else "baseline"].append(path)
    if len(objects) < 2:
        sys.exit(f"{build} holds no objects for two instruction sets")
    weak = {level: weak_functions(paths) for level, paths in objects.items()}
    shared = [
        f"{first} and {second} both define {name}"
        for first, second in combinations(sorted(weak), 2)
        for name in sorted(weak[first] & weak[second])
    ]
    if shared:
        sys.exit("\n".join(shared))
    print("No function is shared between", ", ".join(sorted(weak)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
