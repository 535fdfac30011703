#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/json.h"
#include "tokenizer/spec.h"
#include "tokenmill/error.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

inline constexpr const char* kTokenizerJson = "tokenizer.json";
inline constexpr const char* kTokenizerConfig = "tokenizer_config.json";
inline constexpr const char* kModelConfig = "config.json";
inline constexpr const char* kGenerationConfig = "generation_config.json";
inline constexpr const char* kProcessorTemplate = "chat_template.json";
/// They say where an answer stops and how a chat's media become tokens, and travel with the tokenizer.
inline constexpr const char* kChatFiles[] = {kGenerationConfig, kProcessorTemplate,
                                             "preprocessor_config.json", "processor_config.json",
                                             "video_preprocessor_config.json"};

/// A model's files, on disk or in memory. Those that are read are kept, to be loaded again elsewhere.
class ModelFiles {
 public:
  explicit ModelFiles(std::filesystem::path folder);
  explicit ModelFiles(TokenizerFiles files);

  bool has(const std::string& name) const;
  /// Throws TokenizerError if the file is missing. The text lives as long as the file is kept.
  std::string_view read(const std::string& name);
  /// A file's object, or an empty one if the file is missing.
  Json read_object(const std::string& name);
  /// Keeps other content under a name, or nothing if it is empty.
  void replace(const std::string& name, std::string content);

  std::vector<std::string> names() const;
  /// Empty for files in memory.
  const std::filesystem::path& folder() const { return folder_; }

  /// What the kept files don't tell about how they were loaded. It is kept with them, as tokenmill.json.
  const Json& note(std::string_view key) const { return notes_[key]; }
  void set_note(std::string_view key, Json value) { notes_.set(key, std::move(value)); }

  TokenizerFiles take_kept();

 private:
  void read_notes();

  std::filesystem::path folder_;
  TokenizerFiles given_;
  TokenizerFiles kept_;
  Json notes_;
};

/// Calls `read` with a file's text, and puts the file's name into the JsonError that it may throw.
template <typename Read>
auto parse_file(ModelFiles& files, const std::string& name, const Read& read) {
  try {
    return read(files.read(name));
  } catch (const JsonError& error) {
    throw JsonError(name + ": " + error.what());
  }
}

/// The object in one of the files that a tokenizer has kept, or an empty one. Throws TokenizerError.
Json read_model_file(const Tokenizer& tokenizer, const std::string& name);

std::string_view without_byte_order_mark(std::string_view text);

/// The lines of a text file without their ends. Throws JsonError if it is not UTF-8.
std::vector<std::string_view> lines_of(std::string_view text);

}  // namespace tokenmill
