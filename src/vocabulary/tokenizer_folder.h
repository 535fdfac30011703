#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "base/file.h"
#include "base/hash.h"
#include "store/staging.h"
#include "vocabulary/recipe.h"

namespace tokenmill::vocabulary {

inline constexpr std::string_view kNewTokensFile = "new_tokens.jsonl";

/// The output of a training, which is prepared out of sight. Its manifest lists its files, so that a later
/// training can tell that it replaces nothing else.
class TokenizerFolder {
 public:
  /// Throws if the output cannot be written, or holds anything but the result of an earlier training.
  TokenizerFolder(const std::filesystem::path& output, const Recipe& recipe, std::function<void()> poll);

  /// For files that are not to be published.
  const std::filesystem::path& scratch() const { return staging_.scratch(); }

  /// Takes lines of dropped.jsonl.
  void list_dropped(std::string_view lines);

  void publish(const Tokenizer& tokenizer, const Json& summary);

 private:
  const Recipe& recipe_;
  std::filesystem::path output_;
  Staging staging_;
  std::optional<File> dropped_;
  Hasher dropped_hash_;
};

}  // namespace tokenmill::vocabulary
