#pragma once
// What is asked for, and what comes back, for recipes and users' own data alike.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/json.h"
#include "store/manifest.h"
#include "store/sources.h"

namespace tokenmill::calibration {

/// An integer of any size, as PythonRandom takes it.
using Seed = std::vector<std::uint32_t>;

/// Throws to stop the work. Any thread may call it.
using Poll = std::function<void()>;

enum class Method : std::uint8_t {
  stream,     ///< Windows from anywhere in the joined rows.
  documents,  ///< Each window from one row that is longer than it.
  whole,      ///< The joined rows themselves.
};

std::string_view name_of(Method method);

/// How rows become ids.
struct Selection {
  Method method = Method::stream;
  /// What stands between joined rows.
  std::string join;
  /// The count of windows; for Method::whole, the most that the stream may hold, or 0.
  std::uint64_t windows = 0;
  std::uint64_t length = 0;
  Seed seed{};
  /// How many rows to take from the start, or 0 for all.
  std::uint64_t first_rows = 0;
  /// Whether it is an error to draw a document of exactly `length` tokens.
  bool strict = false;

  /// Throws std::invalid_argument.
  void check() const;
  /// All that decides the ids, and no more.
  Json to_json() const;
};

struct TokenSet {
  /// The windows end to end, or the stream.
  Buffer<TokenId> ids;
  std::vector<Source> sources;
  /// For the manifest: the selection, the rows that were read and each window's origin.
  Json description;
};

}  // namespace tokenmill::calibration
