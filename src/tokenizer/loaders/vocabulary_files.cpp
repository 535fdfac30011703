#include "tokenizer/loaders/vocabulary_files.h"

#include "base/printable.h"
#include "tokenizer/loaders/tokenizer_json.h"
#include "unicode/whitespace.h"

namespace tokenmill {
namespace {

void read_merges(std::string_view text, MergeLines kept, ModelSpec& model) {
  std::vector<std::string_view> lines = lines_of(text);
  if (kept == MergeLines::all_but_ends && !lines.empty()) {
    lines.front() = {};
    if (!text.ends_with('\n')) lines.back() = {};
  }
  std::vector<ModelSpec::TokenPair> pairs;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = lines[i];
    if (line.empty() || line.starts_with("#version")) continue;
    const std::size_t space = line.find(' ');
    if (space == std::string_view::npos || line.rfind(' ') != space) {
      throw JsonError("line " + std::to_string(i + 1) + " is no pair of tokens: " + quote(line));
    }
    pairs.emplace_back(line.substr(0, space), line.substr(space + 1));
  }
  model.add_merges(pairs);
}

}  // namespace

void read_vocabulary_and_merges(ModelFiles& files, MergeLines kept, ModelSpec& model) {
  parse_file(files, "vocab.json", [&](std::string_view text) { read_vocab_json(text, model.vocabulary); });
  parse_file(files, "merges.txt", [&](std::string_view text) { read_merges(text, kept, model); });
}

void read_token_lines(ModelFiles& files, Vocabulary& vocabulary) {
  TokenId id = 0;
  for (const std::string_view line : parse_file(files, "vocab.txt", lines_of)) {
    vocabulary.add(line.substr(0, unicode::skip_whitespace_back(line, line.size(), 0)), id++);
  }
}

void add_merges_by_cutting(std::span<const TokenId> results, FunctionRef<bool(TokenId)> may_merge,
                           ModelSpec& model) {
  const Vocabulary& vocabulary = model.vocabulary;
  model.merges.edit().reserve(2 * results.size());
  for (const TokenId result : results) {
    const std::string_view token = vocabulary.token(result).value_or("");
    for (std::size_t cut = 1; cut < token.size(); ++cut) {
      if (utf8::is_continuation(token[cut])) continue;
      const TokenId left = vocabulary.find(token.substr(0, cut));
      if (left == kNoToken || !may_merge(left)) continue;
      const TokenId right = vocabulary.find(token.substr(cut));
      if (right != kNoToken && may_merge(right)) model.merges.edit().push_back({left, right, result});
    }
  }
}

}  // namespace tokenmill
