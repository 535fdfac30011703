#include "simd/single_tokens.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "simd/byte_classes_internal.h"
#include "simd/intrinsics.h"
#include "simd/piece_keys.h"

namespace tokenmill::simd {
namespace {

constexpr unsigned kIdShift = 40;
constexpr std::uint64_t kBelowId = (std::uint64_t{1} << kIdShift) - 1;
constexpr std::size_t kTooLong = kMaxSingleTokenBytes + 1;

/// One for each four bytes of a key.
constexpr std::array<std::uint32_t, 4> kFactors{0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D, 0x27D4EB2F};

struct alignas(16) Key {
  std::uint64_t low;
  std::uint64_t high;
};

/// By size, the bytes to keep of 16. A piece that is too long keeps none, which leads to slot 0.
constexpr auto kKept = [] {
  std::array<Key, kTooLong + 1> kept{};
  for (std::size_t size = 0; size < kTooLong; ++size)
    kept[size] = {kKeyShapes[size].low_mask, kKeyShapes[size].high_mask};
  return kept;
}();

Key key_at(const char* piece, std::size_t size) {
  Key bytes;
  std::memcpy(&bytes, piece, sizeof bytes);
  const Key& kept = kKept[std::min(size, kTooLong)];
  return {~bytes.low & kept.low, ~bytes.high & kept.high};
}

unsigned shift_for(SingleTokenSlots slots) { return 32 - std::countr_zero(slots.size()); }

std::uint32_t hash_of(Key key) {
  return static_cast<std::uint32_t>(key.low * kFactors[0] + (key.low >> 32) * kFactors[1] +
                                    key.high * kFactors[2] + (key.high >> 32) * kFactors[3]);
}

// A reader that sees only the first half finds no id, and one that sees only the second finds no key, since
// only slot 0 is searched for one that starts with a zero.
void add(SingleTokenSlots slots, Key key, std::uint64_t id_plus_one) {
  const std::size_t home = hash_of(key) >> shift_for(slots);
  SingleTokenSlot& slot = slots[home];
  std::uint64_t free = 0;
  if (home == 0 || slot.low.load(std::memory_order_relaxed) != free) return;
  if (slot.low.compare_exchange_strong(free, key.low, std::memory_order_relaxed))
    slot.high.store(key.high | id_plus_one << kIdShift, std::memory_order_relaxed);
}

std::size_t find(SingleTokenSlots slots, const char* text, const std::uint16_t* bounds, std::size_t count,
                 std::uint32_t* ids, std::uint16_t* absent) {
  const unsigned shift = shift_for(slots);
  std::size_t found = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Key key = key_at(text + bounds[i], bounds[i + 1] - bounds[i]);
    const SingleTokenSlot& slot = slots[hash_of(key) >> shift];
    const std::uint64_t low = slot.low.load(std::memory_order_relaxed) ^ key.low;
    const std::uint64_t high = slot.high.load(std::memory_order_relaxed) ^ key.high;
    const std::uint64_t id = (high >> kIdShift) - 1;
    ids[i] = static_cast<std::uint32_t>(id);
    absent[found] = static_cast<std::uint16_t>(i);
    found += static_cast<std::size_t>((low | (high & kBelowId) | id >> 63) != 0);
  }
  return found;
}

#if defined(__x86_64__)
/// Eight keys or slots, as their first four bytes, their second four, and so on.
struct Quarters {
  __m256i of[4];
};

// Vector loads are no atomics to ThreadSanitizer; add() says why even a torn one is right.
[[gnu::no_sanitize_thread]] TOKENMILL_AVX2 __m256i pair_of(const void* first, const void* second) {
  return _mm256_loadu2_m128i(static_cast<const __m128i*>(second), static_cast<const __m128i*>(first));
}

/// Row i holds entries i and i + 4.
TOKENMILL_AVX2 Quarters transposed(const __m256i (&rows)[4]) {
  const __m256i fronts[2] = {_mm256_unpacklo_epi32(rows[0], rows[1]),
                             _mm256_unpacklo_epi32(rows[2], rows[3])};
  const __m256i backs[2] = {_mm256_unpackhi_epi32(rows[0], rows[1]), _mm256_unpackhi_epi32(rows[2], rows[3])};
  return {{_mm256_unpacklo_epi64(fronts[0], fronts[1]), _mm256_unpackhi_epi64(fronts[0], fronts[1]),
           _mm256_unpacklo_epi64(backs[0], backs[1]), _mm256_unpackhi_epi64(backs[0], backs[1])}};
}

TOKENMILL_AVX2 __m128i eight_at(const std::uint16_t* numbers) {
  return _mm_loadu_si128(reinterpret_cast<const __m128i*>(numbers));
}

[[gnu::flatten]] TOKENMILL_AVX2 std::size_t find_avx2(SingleTokenSlots slots, const char* text,
                                                      const std::uint16_t* bounds, std::size_t count,
                                                      std::uint32_t* ids, std::uint16_t* absent) {
  if (count < 8) return find(slots, text, bounds, count, ids, absent);
  const std::size_t groups = (count + 7) / 8;
  // The last group overlaps the one before it.
  const auto first_of = [count](std::size_t group) { return std::min(group * 8, count - 8); };
  const auto* const table = reinterpret_cast<const char*>(slots.data());

  // In bytes.
  alignas(32) std::uint32_t homes[kMaxPiecesToFind / 8][8];
  Quarters keys[kMaxPiecesToFind / 8];
  const __m256i shift = _mm256_set1_epi32(static_cast<int>(shift_for(slots)));
  for (std::size_t group = 0; group < groups; ++group) {
    const std::uint16_t* const begins = bounds + first_of(group);
    __m256i rows[4];
    for (int i = 0; i < 4; ++i) rows[i] = pair_of(text + begins[i], text + begins[i + 4]);
    const Quarters bytes = transposed(rows);
    const __m256i sizes = _mm256_cvtepu16_epi32(_mm_sub_epi16(eight_at(begins + 1), eight_at(begins)));
    const __m256i kept_sizes =
        _mm256_and_si256(sizes, _mm256_cmpgt_epi32(_mm256_set1_epi32(kTooLong), sizes));
    const __m256i size_in_each_byte = _mm256_mullo_epi32(kept_sizes, _mm256_set1_epi8(1));
    __m256i hashes = _mm256_setzero_si256();
    for (int i = 0; i < 4; ++i) {
      const __m256i places = _mm256_set1_epi32(0x03020100 + i * 0x04040404);
      const __m256i key = _mm256_andnot_si256(bytes.of[i], _mm256_cmpgt_epi8(size_in_each_byte, places));
      keys[group].of[i] = key;
      const __m256i factor = _mm256_set1_epi32(static_cast<int>(kFactors[i]));
      hashes = _mm256_add_epi32(hashes, _mm256_mullo_epi32(key, factor));
    }
    _mm256_store_si256(reinterpret_cast<__m256i*>(homes[group]),
                       _mm256_slli_epi32(_mm256_srlv_epi32(hashes, shift), 4));
    for (const std::uint32_t home : homes[group - std::min<std::size_t>(group, 1)])
      __builtin_prefetch(table + home);
  }

  std::size_t found = 0;
  for (std::size_t group = 0; group < groups; ++group) {
    const std::size_t first = first_of(group);
    __m256i rows[4];
    for (int i = 0; i < 4; ++i) rows[i] = pair_of(table + homes[group][i], table + homes[group][i + 4]);
    const Quarters slot = transposed(rows);
    const __m256i id = _mm256_sub_epi32(_mm256_srli_epi32(slot.of[3], 8), _mm256_set1_epi32(1));
    __m256i wrong = _mm256_slli_epi32(_mm256_xor_si256(slot.of[3], keys[group].of[3]), 24);
    for (int i = 0; i < 3; ++i)
      wrong = _mm256_or_si256(wrong, _mm256_xor_si256(slot.of[i], keys[group].of[i]));
    const __m256i hits = _mm256_andnot_si256(id, _mm256_cmpeq_epi32(wrong, _mm256_setzero_si256()));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(ids + first), id);
    const unsigned misses = (_mm256_movemask_ps(_mm256_castsi256_ps(hits)) ^ 0xFFU) >> (group * 8 - first);
    const __m128i numbers = _mm_set1_epi16(static_cast<short>(group * 8));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(absent + found),
                     _mm_add_epi16(eight_at(kBitPositions[misses].data()), numbers));
    found += _mm_popcnt_u32(misses);
  }
  return found;
}
#endif

}  // namespace

void add_single_token(SingleTokenSlots slots, std::string_view piece, std::uint32_t id) {
  const std::uint64_t id_plus_one = std::uint64_t{id} + 1;
  if (piece.size() > kMaxSingleTokenBytes || id_plus_one >> (64 - kIdShift) != 0) return;
  char bytes[sizeof(Key)] = {};
  piece.copy(bytes, piece.size());
  add(slots, key_at(bytes, piece.size()), id_plus_one);
}

void add_single_tokens(SingleTokenSlots slots, SingleTokenSlots from) {
  for (const SingleTokenSlot& slot : from) {
    const std::uint64_t low = slot.low.load(std::memory_order_relaxed);
    const std::uint64_t high = slot.high.load(std::memory_order_relaxed);
    if (low != 0 && high != 0) add(slots, {low, high & kBelowId}, high >> kIdShift);
  }
}

FindSingleTokens single_token_finder([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  if (isa != Isa::portable) return find_avx2;
#endif
  return find;
}

}  // namespace tokenmill::simd
