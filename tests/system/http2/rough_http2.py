"""Malformed, oversized and slow HTTP/2 on the testbed's gRPC port, while a stock client goes on being served.

The codes are those of gRPC's statuscodes.md and PROTOCOL-HTTP2.md, and of RFC 9113.
"""
# mypy: disable-error-code="import"
import contextlib
import os
import resource
import select
import socket
import ssl
import struct
from pathlib import Path
from typing import Any

import grpc
import h2.config
import h2.connection
import h2.events

ENDPOINT = os.environ["NEBIUS_ENDPOINT"]
AUTHORITY = os.environ["NEBIUS_CA_FILE"]
ADDRESS = ("127.0.0.1", int(ENDPOINT.removeprefix("127.0.0.1:")))
OPTIONS = [("grpc.enable_http_proxy", 0)]
METHOD = "/railyard.Test/Absent"
MIB = 1 << 20
DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED, UNIMPLEMENTED, INTERNAL = 4, 8, 12, 13
PROTOCOL_ERROR, FRAME_SIZE_ERROR, COMPRESSION_ERROR = 1, 6, 9


def outcome(channel: grpc.Channel, body: bytes = b"", **settings: Any) -> tuple[int, str]:
    try:
        channel.unary_unary(METHOD)(body, timeout=30, **settings)
    except grpc.RpcError as error:
        return error.code().value[0], error.details()
    raise AssertionError("a method that does not exist succeeded")


stock = grpc.insecure_channel(ENDPOINT, OPTIONS)
SERVED = outcome(stock)
assert SERVED[0] in (UNIMPLEMENTED, grpc.StatusCode.UNAUTHENTICATED.value[0]), SERVED


def prefixed(length: int, flag: int = 0) -> bytes:
    return struct.pack(">BI", flag, length)


def frame(kind: int, stream: int, payload: bytes, flags: int = 0) -> bytes:
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def connect() -> socket.socket:
    connection = socket.create_connection(ADDRESS, timeout=30)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def read_to_end(connection: socket.socket) -> bytes:
    return b"".join(iter(lambda: connection.recv(65536), b""))


class Client:
    def __init__(self) -> None:
        self.socket = connect()
        self.h2 = h2.connection.H2Connection(
            h2.config.H2Configuration(header_encoding="utf-8", validate_outbound_headers=False))
        self.h2.initiate_connection()
        self.events: list[Any] = []

    def begin(self, changes: dict[str, Any] | None = None) -> int:
        stream: int = self.h2.get_next_available_stream_id()
        self.h2.send_headers(stream, list({":method": "POST", ":scheme": "http", ":path": METHOD,
                                           ":authority": ENDPOINT, "content-type": "application/grpc",
                                           **(changes or {})}.items()))
        return stream

    def flush(self) -> None:
        self.socket.sendall(self.h2.data_to_send())

    def receive(self) -> None:
        self.flush()
        received = self.socket.recv(65536)
        if not received:
            raise ConnectionResetError
        self.events += self.h2.receive_data(received)

    def wait(self, kind: type) -> Any:
        while not (found := [event for event in self.events if isinstance(event, kind)]):
            self.receive()
        return found[0]

    def upload(self, stream: int, whole: bytes) -> None:
        body = memoryview(whole)
        while body:
            room = min(self.h2.local_flow_control_window(stream), 16384)
            if room:
                self.h2.send_data(stream, bytes(body[:room]))
                body = body[room:]
            else:
                self.receive()
        self.flush()

    def answer(self) -> dict[str, str]:
        return dict(self.wait(h2.events.ResponseReceived).headers)


def malformed_calls() -> None:
    cases: list[tuple[dict[str, Any], bytes, str, int, str]] = [
        ({":method": "GET"}, prefixed(0), "405", INTERNAL, "POST"),
        ({"content-type": "application/json"}, prefixed(0), "415", INTERNAL, "content-type"),
        ({"content-type": "application/grpc-web"}, prefixed(0), "415", INTERNAL, "content-type"),
        ({"grpc-timeout": "soon"}, prefixed(0), "200", INTERNAL, "grpc-timeout"),
        ({"grpc-timeout": "0n"}, prefixed(0), "200", DEADLINE_EXCEEDED, "deadline"),
        ({"x-note": b"\xff"}, prefixed(0), "200", INTERNAL, "UTF-8"),
        ({"x-note": "a" * 40000}, prefixed(0), "200", RESOURCE_EXHAUSTED, "32 KiB"),
        ({}, b"", "200", UNIMPLEMENTED, "no message"),
        ({}, prefixed(0) * 2, "200", UNIMPLEMENTED, "several messages"),
        ({}, prefixed(0)[:3], "200", INTERNAL, "shorter"),
        ({}, prefixed(9) + b"short", "200", INTERNAL, "shorter"),
        ({}, prefixed(0, flag=1), "200", UNIMPLEMENTED, "compress"),
        ({}, b'{"id": 1}', "200", INTERNAL, "length-prefixed"),
        ({}, prefixed(2**32 - 1), "200", RESOURCE_EXHAUSTED, "1 MiB"),
    ]
    for changes, body, status, code, cause in cases:
        client = Client()
        client.h2.send_data(client.begin(changes), body, end_stream=True)
        answer = client.answer()
        assert (answer[":status"], int(answer["grpc-status"])) == (status, code), (cause, answer)
        assert cause in answer["grpc-message"], (cause, answer)
    client = Client()
    client.h2.send_data(client.begin({"x-note": "a\x01b"}), prefixed(0), end_stream=True)
    assert client.wait(h2.events.StreamReset).error_code == PROTOCOL_ERROR


def malformed_frames() -> None:
    for sent, code in [(frame(0, 0, b"data"), PROTOCOL_ERROR), (frame(6, 0, b"ping"), FRAME_SIZE_ERROR),
                       (frame(1, 1, b"\0" * 20000), FRAME_SIZE_ERROR), (frame(1, 1, b"\x80", 4), COMPRESSION_ERROR)]:
        client = Client()
        client.flush()
        client.socket.sendall(sent)
        assert client.wait(h2.events.ConnectionTerminated).error_code == code, sent[:16]
        assert read_to_end(client.socket) == b""
    connection = connect()
    connection.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert read_to_end(connection).startswith(b"HTTP/1.1 505 ")
    connection = connect()
    connection.sendall(b"\x16\x03\x01\x00\x04\xff\x00\x00\x00")
    assert read_to_end(connection)[:1] == b"\x15", "no TLS alert"


def sizes() -> None:
    assert outcome(stock, bytes(MIB)) == SERVED
    assert outcome(stock, bytes(MIB + 1)) == (RESOURCE_EXHAUSTED, "the request is larger than 1 MiB")
    assert "compress" in outcome(stock, bytes(1000), compression=grpc.Compression.Gzip)[1]
    calls = [stock.unary_unary(METHOD).future(b"", timeout=30) for _ in range(300)]
    assert {call.details() for call in calls} == {SERVED[1]}


def slow_clients() -> None:
    silent = connect()
    client = Client()
    client.upload(client.begin({"grpc-timeout": "100m"}), prefixed(100) + b"some")
    assert outcome(stock) == SERVED
    assert int(client.answer()["grpc-status"]) == DEADLINE_EXCEEDED
    assert client.wait(h2.events.StreamReset).error_code == 0
    silent.close()


def unfinished_uploads() -> None:
    """Eighteen connections hold 4 MB each, which is more than the 64 MiB that is kept for all."""
    clients = [Client() for _ in range(18)]
    for client in clients:
        with contextlib.suppress(ConnectionError):
            for _ in range(4):
                client.upload(client.begin(), prefixed(MIB) + bytes(1000000))
    assert outcome(stock) == SERVED
    ended = select.poll()
    for client in clients:
        ended.register(client.socket, select.POLLRDHUP)
    assert 0 < len(ended.poll(5000)) < len(clients)


def too_many_connections() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    crowd = [connect() for _ in range(1025)]
    assert read_to_end(crowd[0]) == b""
    client = Client()
    client.h2.send_data(client.begin(), prefixed(0), end_stream=True)
    assert int(client.answer()["grpc-status"]) == SERVED[0]
    for connection in crowd:
        connection.close()


def tls() -> None:
    credentials = grpc.ssl_channel_credentials(Path(AUTHORITY).read_bytes())
    with grpc.secure_channel(ENDPOINT, credentials, OPTIONS) as channel:
        assert outcome(channel, bytes(MIB)) == SERVED

    def greet(name: str, protocol: str, authority: str | None = AUTHORITY) -> object:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        context.set_alpn_protocols([protocol])
        if authority:
            context.load_verify_locations(authority)
        try:
            with context.wrap_socket(connect(), server_hostname=name) as connection:
                return connection.selected_alpn_protocol()
        except ssl.SSLError as error:
            return type(error)

    assert greet("localhost", "h2") == "h2"
    assert greet("localhost", "h2", authority=None) == ssl.SSLCertVerificationError
    assert greet("other.invalid", "h2") == ssl.SSLCertVerificationError
    assert greet("localhost", "http/1.1") == ssl.SSLError


for case in malformed_calls, malformed_frames, sizes, slow_clients, unfinished_uploads, tls:
    case()
    assert outcome(stock) == SERVED, case.__name__
too_many_connections()
