#pragma once

#include <cstdint>

struct CUstream_st;

namespace bench {

/// Reads and writes these many bytes, rounded up to 16, at aligned addresses.
void launch_move(CUstream_st* stream, const void* source, std::int64_t read, void* target, std::int64_t written);

void launch_nothing(CUstream_st* stream);

}  // namespace bench
