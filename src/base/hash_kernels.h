#pragma once
// xxHash picks its vector code when it is compiled, so it is compiled once for each instruction set. Those
// files include no other code, and all of xxHash's functions are static there, so no other code gets their
// flags.

#include <cstddef>
#include <cstdint>

namespace tokenmill {

/// XXH3_128bits_update.
void update_hash_avx2(void* state, const char* bytes, std::size_t size);
void update_hash_avx512(void* state, const char* bytes, std::size_t size);

/// XXH3_64bits_withSeed.
std::uint64_t hash64_avx2(const char* bytes, std::size_t size, std::uint64_t seed);
std::uint64_t hash64_avx512(const char* bytes, std::size_t size, std::uint64_t seed);

/// See hash_stripes.h.
void mix_sums_avx2(void* state, const void* sums, std::size_t count);
void sum_blocks_avx2(void* sums, const char* blocks, std::size_t count);

}  // namespace tokenmill
