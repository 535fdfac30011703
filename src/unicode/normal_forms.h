#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace tokenmill::unicode {

/// The four normal forms, at Unicode 9.0 as in the reference.
enum class Form { nfd, nfkd, nfc, nfkc };

struct Stretch {
  std::size_t begin;
  std::size_t end;
};

/// The first stretch at or after `from` that the form may change, bounded by characters that nothing crosses.
/// It is empty, at the end of the text, if there is none. `from` is 0 or the end of an earlier stretch.
Stretch next_unstable(std::string_view text, std::size_t from, Form form);

struct NormalChar {
  char32_t value;
  /// How many characters of the source this one stands for: 0 for the later parts of a decomposition.
  unsigned consumed;
};

/// Replaces the content of `out` with the normal form of `text`.
void normalize(std::string_view text, Form form, std::vector<NormalChar>& out);

}  // namespace tokenmill::unicode
