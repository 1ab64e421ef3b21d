"""A server that has imported some libraries, and a client that runs a Python command line in a fork of it.

python fork_server.py serve SOCKET MODULE...    lasts until its standard input closes
python fork_server.py run SOCKET ARGUMENT...    does what `python ARGUMENT...` does
"""

import fcntl
import marshal
import os
import signal
import socket
import sys
from contextlib import suppress

STANDARD_STREAMS = [0, 1, 2]


def run(address, *arguments):
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rwb") as stream:
        connection.connect(address)
        lifeline, _ = os.pipe()
        socket.send_fds(connection, [b"."], [*STANDARD_STREAMS, lifeline])
        stream.write(marshal.dumps((list(arguments), os.getcwd(), dict(os.environ))))  # noqa: PTH109
        stream.flush()
        status = stream.read(1)
    sys.exit(status[0] if status else "the forked process ended without an exit status")


def serve(address, *modules):
    import gc
    import importlib
    import select

    gc.disable()
    for module in modules:
        with suppress(ModuleNotFoundError):  # It belongs to an extra that is not installed.
            importlib.import_module(module)
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, _reap)
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        print("ready", flush=True)
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as connection:
                if os.fork() == 0:
                    try:
                        listener.close()
                        connection.send(bytes([_execute(*_take_over(connection)) % 256]))
                    finally:
                        os._exit(0)
    os._exit(0)


def _reap(*_):
    """Forks that are waited for count in the CPU time of the tests, which ignored ones would not."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _take_over(connection):
    """Give this process the client's streams, folder and environment, and return the client's arguments."""
    *streams, lifeline = socket.recv_fds(connection, 1, len(STANDARD_STREAMS) + 1)[1]
    for given, own in zip(streams, STANDARD_STREAMS):
        os.dup2(given, own)
        os.close(given)
    with connection.makefile("rb") as stream:
        arguments, folder, environment = marshal.load(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[1:1] = [path for path in environment.get("PYTHONPATH", "").split(os.pathsep) if path]
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)

    # When the client is killed its end of this pipe closes, and the kernel then kills this process too.
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

    # What libraries settle when they are imported.
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if "huggingface_hub.constants" in sys.modules:
        sys.modules["huggingface_hub.constants"].HF_HUB_OFFLINE = environment.get("HF_HUB_OFFLINE") == "1"
    return arguments


def _execute(first, *rest):
    """The exit status of `-m MODULE`, `-c CODE` or `SCRIPT`. Taking the libraries apart afterwards is left out."""
    import atexit
    import runpy
    import threading
    import traceback
    from pathlib import Path

    if first == "-u":
        sys.stdout.reconfigure(write_through=True)
        first, *rest = rest
    status = 0
    try:
        if first == "-m":
            sys.argv, sys.path[0] = list(rest), str(Path.cwd())
            runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
        elif first == "-c":
            sys.argv, sys.path[0] = [first, *rest[1:]], ""
            exec(rest[0], {"__name__": "__main__"})
        else:
            sys.argv, sys.path[0] = [first, *rest], str(Path(first).resolve().parent)
            runpy.run_path(str(Path(first).resolve()), run_name="__main__")
    except SystemExit as request:
        status = request.code or 0
        if not isinstance(status, int):
            print(status, file=sys.stderr)
            status = 1
    except BaseException:
        traceback.print_exc()
        status = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    return status


if __name__ == "__main__":
    {"run": run, "serve": serve}[sys.argv[1]](*sys.argv[2:])
