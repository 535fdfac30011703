#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace tokenmill {

class HashPart;

/// XXH3, 64 bits.
std::uint64_t hash64(std::string_view bytes, std::uint64_t seed = 0);

/// The same as hash64(), in vector code: for a kilobyte or more.
std::uint64_t hash64_of_block(std::string_view bytes, std::uint64_t seed = 0);

/// XXH3 with 128 bits over a stream of bytes: fingerprints and checksums.
class Hasher {
 public:
  Hasher();
  Hasher(Hasher&&) noexcept;
  Hasher& operator=(Hasher&&) noexcept;
  Hasher(const Hasher&) = delete;
  Hasher& operator=(const Hasher&) = delete;
  ~Hasher();

  void update(std::string_view bytes);
  /// The part must start where the bytes so far end.
  void update(const HashPart& part);
  /// 32 hexadecimal digits, as `xxh128sum` prints them.
  std::string hex() const;

  /// The state so far, as bytes that only restore() understands.
  std::string save() const;
  /// Returns false, with nothing changed, for the state of another version of xxHash.
  bool restore(std::string_view saved);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// What a Hasher gives for these bytes.
std::string hash128(std::string_view bytes);

}  // namespace tokenmill
