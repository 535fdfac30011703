#pragma once
// GPTQ's two ways to draw windows, call for call.

#include <cstdint>
#include <string>
#include <vector>

#include "base/python_random.h"
#include "calibration/selection.h"

namespace tokenmill::calibration {

/// Rows of ids, whose lengths may be costly to learn.
class Documents {
 public:
  virtual ~Documents() = default;

  /// At least 1.
  virtual std::uint64_t size() const = 0;
  /// `ahead` is the generator that will draw the next rows, which may be prepared together with this one.
  virtual std::uint64_t length(std::uint64_t row, const PythonRandom& ahead) = 0;
  /// The first of the longest rows. It may read them all.
  virtual std::uint64_t longest() = 0;

  // These two are only for a row whose length is known.
  virtual Origin origin(std::uint64_t row) const = 0;
  /// Appends a window of a row that is longer than it, and returns the row's place for the manifest.
  virtual Json append(std::uint64_t row, std::uint64_t start, Buffer<TokenId>& ids) const = 0;
};

/// Appends the windows to `ids` and returns their origins. Throws DataError if no row is long enough.
Json draw_from_documents(Documents& documents, const Selection& selection, Buffer<TokenId>& ids,
                         const Poll& poll);

/// Where the windows start in a stream of `tokens` ids. Throws DataError, naming `source`, if it is too
/// short.
std::vector<std::uint64_t> draw_starts(std::uint64_t tokens, const Selection& selection,
                                       const std::string& source);

}  // namespace tokenmill::calibration
