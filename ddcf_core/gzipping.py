"""One gzip stream, packed on several cores as pigz does it."""

import io
import os
import struct
import zlib
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, BinaryIO

HEADER, LAST_BLOCK = b"\x1f\x8b\x08\0\0\0\0\0\0\xff", b"\x03\0"
THREADS = min(os.cpu_count() or 1, 4)
SAMPLE = 16_384  # bytes
WORTH_PACKING = 0.8  # A model's numbers shrink by less, and take longest.


class _Packer(io.RawIOBase):
    def __init__(self, output: BinaryIO, pool: ThreadPoolExecutor) -> None:
        self._output, self._pool, self._pending = output, pool, deque[Future[bytes]]()
        self._checksum = self._size = 0
        output.write(HEADER)

    def write(self, data: Any) -> int:
        self._checksum, self._size = zlib.crc32(data, self._checksum), self._size + len(data)
        self._pending.append(self._pool.submit(_packed, bytes(data)))
        if len(self._pending) > 2 * THREADS:
            self._output.write(self._pending.popleft().result())
        return len(data)

    def tell(self) -> int:
        return self._size

    def finish(self) -> None:
        self._output.writelines(block.result() for block in self._pending)
        self._output.write(LAST_BLOCK + struct.pack("<II", self._checksum, self._size % 2**32))


@contextmanager
def gzipped(output: BinaryIO) -> Iterator[Any]:
    """A file to write large pieces to. If the block fails, the stream has no end and is unreadable."""
    with ThreadPoolExecutor(THREADS) as pool:
        yield (packer := _Packer(output, pool))
        packer.finish()


def _packed(data: bytes) -> bytes:
    sample = data[:SAMPLE]
    level = int(len(zlib.compress(sample, 1)) < WORTH_PACKING * len(sample))
    packer = zlib.compressobj(level, wbits=-zlib.MAX_WBITS)
    return packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH)
