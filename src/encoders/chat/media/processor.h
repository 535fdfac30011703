#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "encoders/chat/conversation.h"
#include "encoders/chat/media/families.h"
#include "encoders/chat/media/rules.h"
#include "encoders/chat/media/wording.h"

namespace tokenmill::chat {

/// How one medium becomes tokens.
struct MediaRecipe {
  /// Empty if it is left to the model's processor in transformers.
  MediaRule rule;
  FrameSampler sample;
  Wording wording;
  /// What a template writes for the medium, and what its runs repeat.
  std::string placeholder;
  std::string token;
  /// For a named template: what the runs repeat if it is no token, and ids around them. One below 0 is
  /// stored as its bits.
  std::optional<TokenId> id;
  std::vector<TokenId> head_ids;
  std::vector<TokenId> tail_ids;
  /// A text around the placeholder that goes with it, if the template has written it.
  std::string replaces;
  /// Whether the template's token on either side, such as <|vision_start|>, belongs to the medium.
  bool has_markers = false;
  /// False if no token depends on the file.
  bool reads_header = true;
  /// ms-swift's `max_pixels` option, which shrinks an image before all else. 0 for none.
  double shrink_to_pixels = 0;
  /// A setting of the model's that is not reproduced, if any.
  std::string unsupported;
};

/// A family, with the model's settings and the user's.
class Processor {
 public:
  /// What else a row has.
  enum class Company : std::uint8_t { none, images, video };

  /// `style` is null for a Jinja template. Throws std::invalid_argument for a user's setting, and
  /// TokenizerError for a file or a template's rules.
  Processor(const Tokenizer& tokenizer, const std::string& family, const MediaStyle* style,
            const std::map<std::string, std::string>& settings);

  /// Null if the models take no such medium.
  const MediaRecipe* recipe(Medium medium, Company company = Company::none) const;
  bool takes_any() const;
  /// Whether any medium is left to transformers.
  bool asks_transformers() const;

  /// By medium, also where only a hook knows the rest. Empty if none is known.
  std::array<std::string, 3> placeholders;
  /// What a rendered chat starts with, if the template has not written it.
  std::vector<TokenId> prefix;

 private:
  /// By medium and company.
  std::array<std::array<std::optional<MediaRecipe>, 3>, 3> recipes_;
};

}  // namespace tokenmill::chat
