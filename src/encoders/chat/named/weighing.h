#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"

namespace tokenmill::chat::named {

/// ms-swift's loss scale rules, which give the parts of a trained text weights of their own.
class Weighing {
 public:
  using Take = FunctionRef<void(std::string_view part, float weight)>;

  Weighing() = default;
  /// Each rule divides the parts that the one before it gave, and weights multiply.
  /// Throws std::invalid_argument for an unknown name.
  explicit Weighing(const std::vector<std::string>& names);

  /// Whether all weights are 0 or 1.
  bool is_binary() const;
  /// The parts cover the text, in order. Some may be empty.
  void divide(std::string_view text, Take take) const { divide(text, 1, 0, take); }

 private:
  struct Rule;

  void divide(std::string_view text, float weight, std::size_t rule, Take take) const;

  std::vector<const Rule*> rules_;
};

}  // namespace tokenmill::chat::named
