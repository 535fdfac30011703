#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "curation/words.h"

namespace tokenmill::curation {

struct RemovableLine {
  /// Without the white space around it.
  std::string_view content;
  /// With that, and with its line break.
  std::string_view whole;
};

/// Finds the lines of a text that would be boilerplate if an earlier row had them: those of three words or
/// more that are not code. Keep one for each thread.
class LineFinder {
 public:
  /// The result is valid until the next call.
  std::span<const RemovableLine> find(std::string_view text);

 private:
  struct Line : RemovableLine {
    bool is_code;
  };

  std::vector<Line> lines_;
  std::vector<RemovableLine> removable_;
  Words words_;
};

}  // namespace tokenmill::curation
