"""On PYTHONPATH, this stops and records each Python process's attempt to reach another host."""

import os
import socket
import sys


def _refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in (None, "localhost", "127.0.0.1", "::1", socket.gethostname()):
        with open(os.environ["REFUSED_HOSTS"], "a") as record:  # noqa: PTH123
            print(host, sys.argv[0], file=record)
        raise OSError(f"tests may not reach {host}")


sys.addaudithook(_refuse_other_hosts)
