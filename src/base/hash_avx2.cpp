#include "base/hash_kernels.h"
#include "base/hash_stripes.h"

void tokenmill::update_hash_avx2(void* state, const char* bytes, std::size_t size) {
  XXH3_128bits_update(static_cast<XXH3_state_t*>(state), bytes, size);
}

std::uint64_t tokenmill::hash64_avx2(const char* bytes, std::size_t size, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, size, seed);
}

void tokenmill::sum_blocks_avx2(void* sums, const char* blocks, std::size_t count) {
  sum_blocks(sums, blocks, count);
}

void tokenmill::mix_sums_avx2(void* state, const void* sums, std::size_t count) {
  mix_sums(state, sums, count);
}
