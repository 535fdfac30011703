#pragma once
// Models whose media become tokens alike are a family, and each family is a row of data. docs/media.md
// describes the keys.

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill::chat {

/// The family that leaves every medium to the model's processor in transformers.
inline constexpr std::string_view kProcessorFamily = "processor";

/// How a named template takes images, video and audio.
struct MediaStyle {
  /// Empty for text only. One that is not built in needs rules or a hook.
  std::string family;
  /// By medium, the text for a tag; empty if the model takes no such medium. {{NUMBER}} counts from 1 within
  /// the medium. The run takes the place of {{MEDIA}}, or else of the family's placeholder.
  std::array<std::string, 3> tags{};
  /// By medium's name, keys that win over the family's and the model's.
  Json rules{};

  /// Whether a rule gives ids below 0, which a model replaces before it looks them up.
  bool has_negative_ids() const;
};

/// From a template's "media". Throws JsonError.
MediaStyle read_media_style(const Json& given);

/// With what it takes from its base. Null unless it is built in.
const Json& find_media_family(std::string_view name);

/// The family for a Jinja template: that of the model's processor if it is built in, or else the one that
/// the user has named, or else the processor's class. Empty if there is none. Throws std::invalid_argument.
std::string own_media_family(const Tokenizer& tokenizer, const std::string& named = {});

/// The template that the model's processor would take in place of the tokenizer's.
std::optional<std::string> processor_template(const Tokenizer& tokenizer);

}  // namespace tokenmill::chat
