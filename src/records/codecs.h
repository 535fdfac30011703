#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "records/compression.h"

namespace tokenmill {

/// One compression library, behind the same few calls.
class Codec {
 public:
  enum class Status { going, ended, damaged, window_too_large };

  Codec() = default;
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;

  /// Called before each member.
  virtual void start() = 0;
  /// Moves both ranges past what it has used. Neither is longer than 1 GiB.
  virtual Status step(std::string_view& in, std::span<char>& out) = 0;
  /// For a whole member and room for all of it. After an error, `out` may lack text that was sound.
  virtual Status step_over_member(std::string_view& in, std::span<char>& out) { return step(in, out); }
};

std::unique_ptr<Codec> make_codec(Compression compression, std::uint64_t max_window_bytes);

}  // namespace tokenmill
