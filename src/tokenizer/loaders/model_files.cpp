#include "tokenizer/loaders/model_files.h"

#include <algorithm>

#include "base/json_lexer.h"
#include "base/printable.h"
#include "base/utf8.h"
#include "tokenizer/engine.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNotes = "tokenmill.json";

/// Python writes Infinity and NaN into configurations, though JSON has neither.
std::string without_special_floats(std::string_view text) {
  std::string result;
  for_each_json_token(text, [&](char /*kind*/, std::string_view token) {
    result += token == "Infinity" || token == "NaN" ? "1e30" : token == "-Infinity" ? "-1e30" : token;
  });
  return result;
}

}  // namespace

ModelFiles::ModelFiles(fs::path folder) : folder_(std::move(folder)) { read_notes(); }

ModelFiles::ModelFiles(TokenizerFiles files) : given_(std::move(files)) { read_notes(); }

void ModelFiles::read_notes() {
  notes_ = read_object(kNotes);
  kept_.erase(kNotes);
}

bool ModelFiles::has(const std::string& name) const {
  return folder_.empty() ? given_.contains(name) : fs::is_regular_file(folder_ / name);
}

std::string_view ModelFiles::read(const std::string& name) {
  if (!kept_.contains(name)) {
    if (!has(name)) {
      if (note("use_fast").bool_or(true) || !has(kTokenizerJson))
        throw TokenizerError(name + " is missing", "Copy it from the model's repository.");
      throw TokenizerError(
          name + " is missing; the slow tokenizer, as in calibration, cannot use tokenizer.json",
          "transformers 5 does not save that file. Copy it from the original model, or name that.");
    }
    kept_[name] = folder_.empty() ? given_[name] : read_content(folder_ / name);
  }
  const std::string_view text = *kept_[name];
  if (text.starts_with("version https://git-lfs")) {
    throw TokenizerError(name + " is only a Git LFS pointer", "Run `git lfs pull` in its folder.");
  }
  return text;
}

Json ModelFiles::read_object(const std::string& name) {
  if (!has(name)) return Json::object();
  return parse_file(*this, name, [](std::string_view text) {
    Json json = Json::parse(without_special_floats(text));
    if (!json.is_object()) throw JsonError("expected an object");
    return json;
  });
}

void ModelFiles::replace(const std::string& name, std::string content) {
  kept_.erase(name);
  if (!content.empty()) kept_[name] = own_content(std::move(content));
}

std::vector<std::string> ModelFiles::names() const {
  std::vector<std::string> names;
  for (const auto& [name, content] : given_) names.push_back(name);
  if (folder_.empty()) return names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    if (entry.is_regular_file()) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

TokenizerFiles ModelFiles::take_kept() {
  if (!notes_.as_object().empty()) {
    Json::Object sorted = notes_.as_object();
    std::ranges::sort(sorted, {}, &Json::Object::value_type::first);
    replace(kNotes, Json(sorted).dump(2) + "\n");
  }
  return std::move(kept_);
}

Json read_model_file(const Tokenizer& tokenizer, const std::string& name) {
  const TokenizerFiles& all = tokenizer.engine().source().files;
  const auto found = all.find(name);
  if (found == all.end()) return Json::object();
  try {
    return ModelFiles(TokenizerFiles{*found}).read_object(name);
  } catch (const JsonError& error) {
    throw TokenizerError(printable(tokenizer.name()) + ": " + error.what());
  }
}

std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::vector<std::string_view> lines_of(std::string_view text) {
  text = without_byte_order_mark(text);
  if (!utf8::is_valid(text)) {
    const auto line = std::ranges::count(text.substr(0, utf8::valid_prefix(text)), '\n') + 1;
    throw JsonError("line " + std::to_string(line) + " is not UTF-8");
  }
  std::vector<std::string_view> lines;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(text.find('\n', at), text.size());
    lines.push_back(text.substr(at, end - at - (end > at && text[end - 1] == '\r' ? 1 : 0)));
    at = end + 1;
  }
  return lines;
}

}  // namespace tokenmill
