"""Malformed, oversized, slow and idle clients of the running testbed, and a good one among them."""
import contextlib
import resource
import select
import socket
import time

from client import administrator, port_of, railyard

PORT = port_of(railyard("status")["url"])
POST = b"POST /identity/token HTTP/1.1\r\nHost: localhost\r\n"
MIB = 1 << 20


def connect(opening: bytes = b"") -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", PORT), timeout=30)
    connection.sendall(opening)
    return connection


def status_from(connection: socket.socket) -> int:
    with connection, connection.makefile("rb") as answer:
        return int(answer.readline().split()[1])


def get(target: bytes = b"/identity/keys", headers: bytes = b"Host: localhost\r\n") -> bytes:
    return b"GET " + target + b" HTTP/1.1\r\n" + headers + b"\r\n"


def check_refusals() -> None:
    for expected, request in [
        (200, get()),
        (403, get(headers=b"Host: rebound.example\r\n")),
        (400, get(headers=b"")),
        (400, get(headers=b"Host: localhost\r\nHost: rebound.example\r\n")),
        (400, get(headers=b"Host: localhost\r\nno colon\r\n")),
        (400, get(headers=b"Host: localhost\r\nX-Text: \xff\r\n")),
        (400, get(b"/identity/%zz")),
        (400, b"not http at all\r\n\r\n"),
        (400, b"nonsense\r\n\r\n"),
        (400, POST + b"Content-Length: many\r\n\r\n"),
        (400, POST + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"),
        (400, POST + b"Transfer-Encoding: chunked\r\n\r\nxyz\r\n"),
        (405, get(b"/identity/token")),
        (413, POST + b"Content-Length: 99999999999\r\n\r\n"),
        (413, POST + b"Content-Length: %d\r\n\r\n" % (16 * MIB) + bytes(16 * MIB)),
        (413, POST + b"Transfer-Encoding: chunked\r\n\r\n200000\r\n" + bytes(2 * MIB) + b"\r\n0\r\n\r\n"),
        (414, get(b"/" + b"a" * MIB)),
        (431, get(headers=b"Host: localhost\r\nX-Long: " + b"a" * MIB + b"\r\n")),
    ]:
        try:
            status = status_from(connect(request))
        except IndexError:
            status = 0
        assert status == expected, (status, request[:120])


def check_idle_crowd() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    crowd = [connect() for _ in range(2200)]
    administrator()
    assert crowd[0].recv(1) == b"", "the stalest connection was kept"
    for connection in crowd:
        connection.close()


def check_unfinished_uploads() -> None:
    """The server keeps 32 MiB of bodies, so it can finish no more than 32 of these, and most get a 503."""
    whole = POST + b"Content-Length: %d\r\n\r\n" % MIB + bytes(MIB)
    crowd = [connect(whole[:-1]) for _ in range(100)]
    time.sleep(1)  # for the server to read what the sockets hold
    administrator()
    for connection in crowd:
        connection.sendall(whole[-1:])
    statuses = [status_from(connection) for connection in crowd]
    assert 0 < statuses.count(400) <= 32 and set(statuses) == {400, 503}, statuses
    assert status_from(connect(whole)) == 400, "the memory was not given back"


def check_slow_clients() -> None:
    silent = connect()
    dripping = [connect(b"GET /"), connect(POST + b"X-Slow: "), connect(POST + b"Content-Length: 1000\r\n\r\n")]
    good = administrator()
    for _ in range(60):
        for connection in select.select(dripping, [], [], 0.5)[0]:
            dripping.remove(connection)
            assert status_from(connection) == 408
        for connection in dripping:
            with contextlib.suppress(ConnectionError):
                connection.send(b"a")
        assert good.send("GET", "/identity/keys", None, {})[0] == 200
        if not dripping:
            break
    assert not dripping, "a slow client was never timed out"
    assert status_from(silent) == 408


check_refusals()
check_idle_crowd()
check_unfinished_uploads()
check_slow_clients()
