"""Stops a Python process from reaching past this machine, and writes each attempt into a file that the tests read."""

import ipaddress
import os
import sys
from pathlib import Path


def _is_outside(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return not ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host not in (None, "localhost")


def _guard(event, arguments):
    host = None
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto", "socket.bind") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    if _is_outside(host):
        with Path(os.environ["AVR_GYM_OUTSIDE"]).open("a") as attempts:
            attempts.write(f"{event} {host!r} by {sys.argv}\n")
        raise OSError(f"the tests stay on loopback, and {host!r} is not")


sys.addaudithook(_guard)
