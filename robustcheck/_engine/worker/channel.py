"""Messages between two processes, over a pair of sockets."""

import pickle
import socket
import struct
from collections.abc import Generator
from typing import Any

import numpy as np

_HEADER = struct.Struct("QQ")  # the length of the pickle, and the number of arrays beside it
_LARGE = 2**16  # bytes, from which an array is sent as it lies in memory, without a copy


class Channel:
    """One end. Unlike a `multiprocessing.Connection`, it can give up in the midst of a message."""

    def __init__(self, end: socket.socket) -> None:
        self.socket = end
        self._reader, self._unfilled = _reader(), memoryview(b"")

    def send(self, value: Any, timeout: float | None = None) -> None:
        """Send `value`. Raises OSError if the other end is closed, or does not take it in time."""
        try:
            parts = _parts(pickle, value)
        except (pickle.PicklingError, AttributeError):  # a function or class without a name
            import cloudpickle

            parts = _parts(cloudpickle, value)
        self._wait_at_most(timeout)
        for part in parts:
            self.socket.sendall(part)

    def receive(self, timeout: float | None = None) -> Any:
        """Return the next value. Raises EOFError, or TimeoutError, after which one may retry."""
        self._wait_at_most(timeout)
        while True:
            while self._unfilled:
                try:
                    size = self.socket.recv_into(self._unfilled)
                except ConnectionError:
                    size = 0
                if not size:
                    raise EOFError
                self._unfilled = self._unfilled[size:]
            try:
                self._unfilled = memoryview(next(self._reader))
            except StopIteration as done:
                self._reader, self._unfilled = _reader(), memoryview(b"")
                body, arrays = done.value
                return pickle.loads(body, buffers=arrays)

    def close(self) -> None:
        self.socket.close()

    def _wait_at_most(self, timeout: float | None) -> None:
        if timeout != self.socket.gettimeout():
            self.socket.settimeout(timeout)


def _parts(pickler: Any, value: Any) -> list[Any]:
    arrays: list[memoryview] = []

    def is_small(buffer: pickle.PickleBuffer) -> bool:
        raw = buffer.raw()
        if len(raw) >= _LARGE:
            arrays.append(raw)
        return len(raw) < _LARGE

    body = pickler.dumps(value, protocol=5, buffer_callback=is_small)
    sizes = struct.pack(f"{len(arrays)}Q", *map(len, arrays))
    return [_HEADER.pack(len(body), len(arrays)) + sizes + body, *arrays]


def _reader() -> Generator[Any, None, tuple[bytearray, list[Any]]]:
    """Yield the buffers that one message fills, and return its pickle and its arrays."""
    yield (header := bytearray(_HEADER.size))
    length, count = _HEADER.unpack(header)
    yield (sizes := bytearray(8 * count))
    yield (body := bytearray(length))
    arrays = [np.empty(size, np.uint8) for size in struct.unpack(f"{count}Q", sizes)]
    yield from arrays
    return body, arrays
