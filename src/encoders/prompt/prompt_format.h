#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "encoders/prompt/example.h"

namespace tokenmill {

/// A Python format string with plain `{name}` fields.
class PromptFormat {
 public:
  struct Part {
    std::string literal;
    /// What follows the literal. The last part has none.
    std::optional<std::size_t> variable;
  };

  /// Names that are not known yet become required fields. Throws std::invalid_argument.
  PromptFormat(std::string_view format, Variables& variables);

  const std::vector<Part>& parts() const { return parts_; }
  bool is_constant() const { return parts_.size() == 1; }

  /// Replaces the content of `text`.
  std::string_view fill(Example& example, Buffer<char>& text) const;

 private:
  std::vector<Part> parts_;
};

}  // namespace tokenmill
