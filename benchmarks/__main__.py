"""Times every feature through every interface: `python -m benchmarks [SECTION ...]`. Run it on a quiet machine."""

import subprocess
import sys

SECTIONS = ("envs", "tools", "vectors", "families", "interfaces", "evaluation", "report", "training", "memory")

if unknown := set(sys.argv[1:]) - set(SECTIONS):
    sys.exit(f"unknown section {unknown.pop()!r}; the sections are {', '.join(SECTIONS)}")
for section in sys.argv[1:] or SECTIONS:
    print(f"\n## {section}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{section}"], check=True)
