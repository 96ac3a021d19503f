import gzip
import io

import numpy as np
import pytest

from ddcf_core.gzipping import gzipped


def test_pieces_of_any_kind_read_back_and_a_stream_that_failed_does_not():
    rng, output = np.random.default_rng(0), io.BytesIO()
    pieces = [piece for size in (0, 1, 512, 70_000) * 4 for piece in (rng.bytes(size), b"ab" * size)]
    with gzipped(output) as file:
        for piece in pieces:
            file.write(piece)
    assert gzip.decompress(output.getvalue()) == b"".join(pieces)
    assert output.tell() < 0.4 * sum(map(len, pieces))

    with pytest.raises(KeyError), gzipped(output := io.BytesIO()) as file:
        file.write(b"ab")
        raise KeyError
    with pytest.raises(EOFError):
        gzip.decompress(output.getvalue())
