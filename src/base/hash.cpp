#include "base/hash.h"

#include <fmt/format.h>

#include <cstring>
#include <stdexcept>

#include "base/hash_kernels.h"
#include "base/hash_part.h"
#include "base/hash_stripes.h"

namespace tokenmill {

std::uint64_t hash64(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::uint64_t hash64_of_block(std::string_view bytes, std::uint64_t seed) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512vbmi2")) return hash64_avx512(bytes.data(), bytes.size(), seed);
  if (__builtin_cpu_supports("avx2")) return hash64_avx2(bytes.data(), bytes.size(), seed);
#endif
  return hash64(bytes, seed);
}

struct Hasher::State {
  XXH3_state_t xxh3;
};

Hasher::Hasher() : state_(std::make_unique<State>()) { XXH3_128bits_reset(&state_->xxh3); }
Hasher::Hasher(Hasher&&) noexcept = default;
Hasher& Hasher::operator=(Hasher&&) noexcept = default;
Hasher::~Hasher() = default;

void Hasher::update(std::string_view bytes) {
#if defined(__x86_64__)
  // Older CPUs slow down for AVX-512; those with VBMI2 do not.
  if (__builtin_cpu_supports("avx512vbmi2"))
    return update_hash_avx512(&state_->xxh3, bytes.data(), bytes.size());
  if (__builtin_cpu_supports("avx2")) return update_hash_avx2(&state_->xxh3, bytes.data(), bytes.size());
#endif
  XXH3_128bits_update(&state_->xxh3, bytes.data(), bytes.size());
}

// A state holds back its last bytes, up to a buffer's worth. So the head ends with a whole block, which the
// state is led into, and the tail is longer than that buffer.
void HashPart::prepare(std::string_view bytes, std::uint64_t offset_in_stream) {
  offset_ = offset_in_stream;
  size_ = bytes.size();
  const std::size_t head = kHashBlockBytes + -offset_ % kHashBlockBytes;
  const std::size_t edges = head + XXH3_INTERNALBUFFER_SIZE + 1;
  sums_.resize(bytes.size() > edges ? (bytes.size() - edges) / kHashBlockBytes : 0);
  head_ = bytes.substr(0, head);
  bytes.remove_prefix(head_.size());
  tail_ = bytes.substr(sums_.size() * kHashBlockBytes);
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) return sum_blocks_avx2(sums_.data(), bytes.data(), sums_.size());
#endif
  sum_blocks(sums_.data(), bytes.data(), sums_.size());
}

void Hasher::update(const HashPart& part) {
  XXH3_state_t& state = state_->xxh3;
  if (state.totalLen != part.offset_) throw std::logic_error("a part of a stream is hashed out of turn");
  if (part.sums_.empty()) {
    update(part.head_);
    return update(part.tail_);
  }
  const std::size_t block = part.head_.size() - kHashBlockBytes;
  update({part.head_.data(), block + XXH3_INTERNALBUFFER_SIZE + 1});
  add_stripes(state.acc, &part.head_[block], state.nbStripesSoFar);
  auto* mix = mix_sums;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) mix = mix_sums_avx2;
#endif
  mix(state.acc, part.sums_.data(), part.sums_.size());
  state.totalLen = part.offset_ + part.size_ - part.tail_.size();
  state.nbStripesSoFar = state.bufferedSize = 0;
  update(part.tail_);
}

std::string Hasher::hex() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(&state_->xxh3);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string Hasher::save() const {
  std::string saved = std::to_string(XXH_VERSION_NUMBER);
  return saved.append(reinterpret_cast<const char*>(&state_->xxh3), sizeof(XXH3_state_t));
}

bool Hasher::restore(std::string_view saved) {
  const std::string version = std::to_string(XXH_VERSION_NUMBER);
  if (!saved.starts_with(version) || saved.size() != version.size() + sizeof(XXH3_state_t)) return false;
  const unsigned char* secret = state_->xxh3.extSecret;  // An address, so it differs between processes.
  std::memcpy(&state_->xxh3, &saved[version.size()], sizeof(XXH3_state_t));
  state_->xxh3.extSecret = secret;
  return true;
}

std::string hash128(std::string_view bytes) {
  Hasher hasher;
  hasher.update(bytes);
  return hasher.hex();
}

}  // namespace tokenmill
