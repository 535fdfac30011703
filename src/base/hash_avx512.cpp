#include "base/hash_kernels.h"
#include "base/hash_stripes.h"

void tokenmill::update_hash_avx512(void* state, const char* bytes, std::size_t size) {
  XXH3_128bits_update(static_cast<XXH3_state_t*>(state), bytes, size);
}

std::uint64_t tokenmill::hash64_avx512(const char* bytes, std::size_t size, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, size, seed);
}
