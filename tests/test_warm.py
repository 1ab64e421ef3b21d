"""A warm process does what a fresh one does, in all that the other tests rely on."""

import os
import subprocess
import sys

import pytest
import warm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="processes are warm only on Linux")

PROGRAMS = {
    "surroundings": "import os, sys; print(sys.argv[1:], os.getcwd(), os.environ['GIVEN'], input(), __name__)",
    "status": "import sys; print('said', file=sys.stderr); sys.exit(3)",
    "message": "raise SystemExit('refused')",
    "error": "1 / 0",
    "ending": "import atexit, threading; atexit.register(print, 2); threading.Timer(0.01, print, [1]).start()",
    "modules": "import sys; print([name for name in sys.modules if name.startswith('avr_')])",
}


@pytest.mark.parametrize(
    ("how", "name"), [*(("script", name) for name in PROGRAMS), ("-m", "surroundings"), ("-c", "surroundings")]
)
def test_it_ends_as_a_fresh_one(tmp_path, how, name):
    (tmp_path / "program.py").write_text(PROGRAMS[name])
    arguments = {"script": ["program.py"], "-m": ["-m", "program"], "-c": ["-c", PROGRAMS[name]]}[how]
    options = {"cwd": tmp_path, "env": os.environ | {"GIVEN": "ü"}, "input": b"typed\n", "capture_output": True}

    def ending(python):
        done = subprocess.run([python, *arguments, "two words"], **options)
        return done.returncode, done.stdout, done.stderr.splitlines()[-1:]

    assert ending(warm.python()) == ending(sys.executable)


def test_it_can_be_killed():
    code = "import time; print('began', flush=True); time.sleep(60); print('lived on')"
    with subprocess.Popen([warm.python(), "-c", code], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "began\n"
        process.kill()
        assert process.stdout.read() == ""
