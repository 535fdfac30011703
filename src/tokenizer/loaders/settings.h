#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "tokenizer/loaders/model_files.h"

namespace tokenmill {

inline constexpr std::string_view kRoles[] = {"bos_token", "eos_token", "unk_token", "sep_token",
                                              "pad_token", "cls_token", "mask_token"};
inline constexpr const char* kExtraTokens = "extra_special_tokens";
/// The older name, which counts only where the newer one is absent.
inline constexpr const char* kAdditionalTokens = "additional_special_tokens";

/// The arguments that transformers gathers for a tokenizer class from the configuration files.
/// A token is a string, or an object with its "content" and any of its flags.
struct Settings {
  Json values = Json::object();
  /// The added tokens that the files list, by id.
  std::map<std::uint64_t, Json> listed;

  /// A key that is there stays as it is, even if it is null. Null sets nothing.
  void set_default(std::string_view key, const Json& value);
  /// The tokens that have a role: bos_token and the other six, then the model's own, such as image_token.
  std::vector<Json> role_tokens() const;
  std::vector<Json> extra_tokens() const;
  /// The tokens with a role, and then the extra ones.
  std::vector<Json> special_tokens() const;
};

/// `config` is tokenizer_config.json. `file_tokens` gives the "added_tokens" of tokenizer.json, or null.
Settings read_settings(ModelFiles& files, Json config, bool is_transformers4,
                       FunctionRef<Json()> file_tokens);

/// The sides on which a tokenizer.json pads and truncates become defaults.
void take_sides(const Json& file, Settings& settings);

/// The configuration as a loaded tokenizer holds it: see TokenizerSource::config.
Json resolved_config(const Settings& settings, const std::string& class_name);

const std::string& content_of(const Json& token);
/// A plain string is a special token, and a token is normalized by default unless it is special.
AddedToken to_added_token(const Json& token, bool make_special = false);
/// Whether Python takes the value for true.
bool is_set(const Json& value);

}  // namespace tokenmill
