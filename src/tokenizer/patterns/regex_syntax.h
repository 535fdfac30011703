#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "unicode/code_point_set.h"

namespace tokenmill {

enum class RegexSyntax { oniguruma, fancy_regex };

/// A regex in PCRE2's syntax, with everything that matches a character taken out as a set.
struct ParsedRegex {
  struct Part {
    /// Empty for a part that is a set.
    std::string syntax;
    std::size_t set = 0;
  };

  std::vector<Part> parts;
  std::vector<unicode::CodePointSet> sets;
};

/// Throws TokenizerError, naming the construct, for one that is malformed or has no exact translation.
ParsedRegex parse_regex(std::string_view regex, RegexSyntax syntax);

}  // namespace tokenmill
