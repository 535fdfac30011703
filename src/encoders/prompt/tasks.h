#pragma once

#include <cstdint>
#include <string_view>

namespace tokenmill {

/// What `--task` presets.
struct Task {
  std::string_view name;
  /// The variables that make the text or the pair, where no template is given.
  std::string_view first{};
  std::string_view second{};
  /// The labels' names in order, with commas between them.
  std::string_view classes{};
  /// The label's field in the task's original files.
  std::string_view label_field{};
  /// The code points that a field keeps in a template with slots; 0 for all.
  std::uint64_t max_chars = 0;

  /// GLUE's fields are cleaned and cut for plain pairs too.
  bool is_glue() const { return name.starts_with("glue/"); }
  bool is_regression() const { return name == "glue/stsb"; }
};

/// An empty name gives a task that presets nothing. Throws std::invalid_argument.
Task find_task(std::string_view name);

}  // namespace tokenmill
