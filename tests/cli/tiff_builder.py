"""TIFFs that tifffile does not write by itself."""

import struct
from pathlib import Path

import numpy as np

WIDTH, HEIGHT, BITS, COMPRESSION, PHOTOMETRIC, OFFSETS, SAMPLES, ROWS, COUNTS = (
    256,
    257,
    258,
    259,
    262,
    273,
    277,
    278,
    279,
)


def no_data(text):
    """tifffile's options for GDAL's no-data tag, which a stack gets only on its first page."""
    return {"extratags": [(42113, "s", 0, str(text), True)]}


def pack(samples, bits):
    """Each row from its highest bit, padded to a whole byte."""
    each = samples.reshape(len(samples), -1, 1).astype(np.uint32) >> np.arange(bits, dtype=np.uint32)[::-1] & 1
    return np.packbits(each.reshape(len(samples), -1).astype(np.uint8), axis=1).tobytes()


def build_tiff(name, shape, data, tags, order="<"):
    """One grey strip of `data` at offset 8, unless `tags` say otherwise. A tag is numbers, or None to leave it out."""
    usual = {HEIGHT: shape[0], WIDTH: shape[1], BITS: 8, PHOTOMETRIC: 1, OFFSETS: 8, COUNTS: len(data), ROWS: shape[0]}
    body, entries = bytearray(data), []
    for tag, values in sorted((usual | tags).items()):
        if values is not None:
            numbers = np.atleast_1d(values).astype(order + "u4")
            body += bytes(-len(body) % 4)
            inline = numbers[0] if len(numbers) == 1 else 8 + len(body)
            entries.append(struct.pack(order + "2H2I", tag, 4, len(numbers), inline))
            body += numbers.tobytes()
    header = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 8 + len(body))
    Path(name).write_bytes(header + body + struct.pack(order + "H", len(entries)) + b"".join(entries) + bytes(4))
    return name
