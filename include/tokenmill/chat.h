#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tokenmill {

/// Renders with Jinja2 what tokenmill's own evaluator does not cover. Requests and replies are JSON, as
/// python/tokenmill/_jinja.py describes. Any thread may call it.
using JinjaFallback = std::function<std::string(const std::string& request)>;

/// The options of `tokenmill build --as chat`, which docs/chat.md describes.
struct ChatOptions {
  enum class Train : std::uint8_t { all, last, everything };
  enum class TooLong : std::uint8_t { drop, cut, cut_left, turns, split };
  enum class SwiftVersion : std::uint8_t { v2_6_1, v3_0_0, v3_10_0, v4_5_2 };

  /// A file, Jinja text, a built-in name, or that of one of the tokenizer's templates. Empty means its
  /// default.
  std::string chat_template;
  /// More variables for the template, each as JSON or else as plain text.
  std::map<std::string, std::string> template_variables;
  /// Tokens that end an answer although the template writes them as the next turn's start.
  std::vector<std::string> end_of_turn;
  /// For named templates: rules that weigh the parts of an answer, and the ms-swift release to reproduce.
  std::vector<std::string> weigh;
  std::optional<SwiftVersion> swift_version;

  /// From a field's name in the records to the name that it is to be read as, or to "" to pass it over.
  std::map<std::string, std::string> rename;
  /// One text for all records, or one for Chinese ones and one for the rest.
  std::vector<std::string> model_name;
  std::vector<std::string> model_author;
  bool parse_arguments = false;

  /// Without a value: `last` for pairs, and otherwise `all`.
  std::optional<Train> train;
  bool row_per_answer = false;
  bool pairs = false;
  bool loss_scale = false;
  TooLong too_long = TooLong::drop;

  /// For a Jinja template: the family whose rules count media tokens. Empty means that of the model's
  /// processor.
  std::string media;
  /// Where relative paths start. Empty means the working folder.
  std::filesystem::path media_dir;
  std::map<std::string, std::string> media_settings;
  /// Tells BuildOptions::media_hook from another.
  std::string media_hook;

  bool operator==(const ChatOptions&) const = default;
};

}  // namespace tokenmill
