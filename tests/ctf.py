"""Writes CTF as a framework's own tracer would: a stream file for each rank, with the rank in the
packet's context, and fields of many kinds."""

import struct

METADATA = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; signed = false; } := u8;
typealias integer { size = 16; align = 16; signed = true; } := i16;
typealias integer { size = 32; align = 32; signed = false; } := u32;
typealias integer { size = 64; align = 8; signed = false; } := u64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
clock { name = wall; freq = 1000000000; offset_s = 1700000000; };
typealias integer { size = 64; align = 8; signed = false; map = clock.wall.value; } := time;
stream {
  packet.context := struct { u32 packet_size; u32 content_size;
                             time timestamp_begin; time timestamp_end; %s string node; };
  event.header := struct { u8 id; time timestamp; };
};
event { id = 0; name = "phase enter"; fields := struct {
  enum : u8 { "set up" = 0, run = 1 ... 5 } method; i16 change; string label; }; };
event { id = 1; name = "sample"; fields := struct {
  integer { size = 64; align = 8; signed = false; base = 16; } address; u64 large;
  floating_point { exp_dig = 11; mant_dig = 53; align = 8; } mean;
  struct { u8 count; u8 values[count]; } inner; }; };
"""


def stream(rank, steps, has_rank):
    data = struct.pack("<QQ", 0, 1000 * steps)
    data += struct.pack("<I", rank) * has_rank + b"node%d\0" % (rank // 100)
    for step in range(steps):
        time = 1000 * step + rank % 7
        data += struct.pack("<BQ", 0, time)
        data += bytes(len(data) % 2) + struct.pack("<Bxh", step % 8, -step) + b'step "%d"\0' % step
        data += struct.pack("<BQQQd", 1, time + 500, rank << 12, 2**64 - 1 - step, step / 3)
        data += bytes([step % 3, *range(step % 3)])
    bits = 8 * (12 + len(data))
    return struct.pack("<III", 0xC1FC1FC1, bits, bits) + data


def write(directory, ranks, steps, has_rank=True):
    directory.mkdir(parents=True)
    (directory / "metadata").write_text(METADATA % ("u32 pet;" if has_rank else ""))
    for rank in range(ranks):
        (directory / f"stream_{rank:05}").write_bytes(stream(rank, steps, has_rank))
    return directory
