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
/// python/tokenmill/_chat/jinja.py describes. Any thread may call it.
using JinjaFallback = std::function<std::string(const std::string& request)>;

/// Gives the definition of one of ms-swift's templates. Requests and replies are JSON, as
/// python/tokenmill/_swift/cache.py describes.
using TemplateConverter = std::function<std::string(const std::string& request)>;

/// The options of `tokenmill build --as chat`, which docs/chat.md describes.
struct ChatOptions {
  enum class Train : std::uint8_t { all, last, everything };
  enum class TooLong : std::uint8_t { drop, cut, cut_left, turns, split };
  enum class SwiftVersion : std::uint8_t { v2_6_1, v3_0_0, v3_10_0, v4_5_2 };

  /// A file, Jinja text, a built-in name, one of ms-swift's, or that of one of the tokenizer's templates.
  /// Empty means its default.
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
  /// Reads tool arguments that are given as text as JSON, even for a template that takes them as text.
  bool parse_arguments = false;

  /// Without a value: all answers but those of a prompt, or of the start that a pair's sides share.
  std::optional<Train> train;
  /// One row for each answer, with all that came before it.
  bool row_per_answer = false;
  /// Stores the chosen and the rejected side of preference pairs.
  bool pairs = false;
  /// Stores each token's weight as a column.
  bool loss_scale = false;
  /// What becomes of a conversation above BuildOptions::max_length.
  TooLong too_long = TooLong::drop;

  /// For a Jinja template: the family whose rules count media tokens. Empty means that of the model's
  /// processor.
  std::string media;
  /// Where relative paths start. Empty means the working folder.
  std::filesystem::path media_dir;
  std::map<std::string, std::string> media_settings;
  /// A name for BuildOptions::media_hook. A dataset is reused only if it is the same, so change it with the
  /// hook.
  std::string media_hook;

  /// What a record may lose without being bad: "fields", "messages", "reasoning", "tools" or "all".
  std::vector<std::string> accept_loss;
  /// Keeps undesirable answers too, and stores each record's label as the column "label".
  bool unpaired = false;
  /// Gives the rows of transformers or ms-swift even where those lose or garble a part of the record.
  bool replica = false;

  bool operator==(const ChatOptions&) const = default;
};

}  // namespace tokenmill
