#pragma once

#include <string_view>

#include "tokenizer/patterns/pattern.h"
#include "tokenizer/patterns/regex_syntax.h"

namespace tokenmill {

/// Runs any regex on PCRE2. Throws TokenizerError for a construct that cannot be reproduced.
PatternPtr compile_regex(std::string_view regex, RegexSyntax syntax);

}  // namespace tokenmill
