#include "tokenizer/loaders/tiktoken.h"

#include <algorithm>
#include <charconv>

#include "base/base64.h"
#include "base/hash.h"
#include "base/printable.h"
#include "base/text.h"
#include "tokenizer/loaders/stage_json.h"
#include "tokenizer/loaders/vocabulary_files.h"
#include "tokenizer/scanner/split_rules.h"
#include "tokenizer/text/byte_alphabet.h"

namespace tokenmill {
namespace {

constexpr std::pair<std::string_view, std::string_view> kPatterns[] = {
    {"gpt2", patterns::kGpt2},     {"cl100k", patterns::kCl100k}, {"o200k", patterns::kO200k},
    {"llama3", patterns::kLlama3}, {"qwen2", patterns::kQwen2},   {"qwen3.5", patterns::kQwen35},
    {"tekken", patterns::kTekken}};
constexpr const char* kPatternHelp =
    "Name it with ‹--pattern›: gpt2, cl100k, o200k, llama3, qwen2, qwen3.5, tekken, or a regex.";

struct Rank {
  std::string bytes;
  std::uint64_t id = 0;
};

std::optional<Rank> parse_rank(std::string_view line) {
  const std::size_t space = line.find(' ');
  if (space == std::string_view::npos || space == 0) return std::nullopt;
  std::optional<std::string> bytes = decode_base64(line.substr(0, space));
  const std::string_view number = trim(line.substr(space));
  std::uint64_t id = 0;
  const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), id);
  if (!bytes || error != std::errc() || end != number.data() + number.size()) return std::nullopt;
  return Rank{std::move(*bytes), id};
}

RankFileTokens llama3_tokens() {
  RankFileTokens tokens = {{128000, "<|begin_of_text|>"},
                           {128001, "<|end_of_text|>"},
                           {128006, "<|start_header_id|>"},
                           {128007, "<|end_header_id|>"},
                           {128009, "<|eot_id|>"}};
  for (TokenId id = 128000, reserved = 0; id < 128256; ++id) {
    if (!tokens.contains(id)) tokens[id] = "<|reserved_special_token_" + std::to_string(reserved++) + "|>";
  }
  return tokens;
}

struct KnownFile {
  std::string_view pattern;
  RankFileTokens tokens;
};

/// By the sum of its tokens' hashes, so that neither a file's name nor its line ends matter.
KnownFile recognize(std::uint64_t digest) {
  constexpr const char* kEnd = "<|endoftext|>";
  switch (digest) {
    case 0x2050188AB75C2F81:
      return {"gpt2", {{50256, kEnd}}};
    case 0x235E11C8236ADE48:
      return {"cl100k",
              {{100257, kEnd},
               {100258, "<|fim_prefix|>"},
               {100259, "<|fim_middle|>"},
               {100260, "<|fim_suffix|>"},
               {100276, "<|endofprompt|>"}}};
    case 0x1CBFC6DFEF59CD9F:
      return {"o200k", {{199999, kEnd}, {200018, "<|endofprompt|>"}}};
    case 0x0FCF1FC59D821E2C:
      return {"llama3", llama3_tokens()};
    default:
      return {};
  }
}

Json split_for(std::string_view pattern) {
  if (pattern.empty()) {
    throw TokenizerError("this tiktoken file is not a known one, and does not hold its split pattern",
                         kPatternHelp);
  }
  for (const auto& [name, regex] : kPatterns) {
    if (pattern == name || pattern == regex) return stage::isolate(regex);
  }
  if (pattern.find_first_of("\\[(|+*") == std::string_view::npos) {
    throw TokenizerError("there is no split pattern named " + quote(pattern), kPatternHelp);
  }
  // tiktoken keeps only the matches.
  const Json regex = Json::object({{"pattern", pattern}, {"syntax", "fancy_regex"}});
  return Json::object({{"type", "Split"},
                       {"pattern", Json::object({{"Regex", regex}})},
                       {"behavior", "Removed"},
                       {"invert", true}});
}

}  // namespace

bool is_rank_file(std::string_view text) {
  text = without_byte_order_mark(text);
  return parse_rank(text.substr(0, text.find('\n'))).has_value();
}

namespace {

/// Returns a hash that tells the known files apart.
std::uint64_t read_ranks(std::string_view text, ModelSpec& model) {
  std::vector<TokenId> ids;
  std::uint64_t digest = 0;
  std::size_t number = 0;
  std::size_t single_bytes = 0;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    if (line.empty()) continue;
    const std::optional<Rank> rank = parse_rank(line);
    const bool is_free = rank && !model.vocabulary.token(static_cast<TokenId>(rank->id));
    if (is_free) model.vocabulary.add(byte_alphabet::spell(rank->bytes), rank->id);
    if (!is_free || model.vocabulary.size() == ids.size()) {
      throw JsonError("line " + std::to_string(number) +
                      (rank ? " repeats a token or a rank: " : " is no token and rank: ") + quote(line));
    }
    ids.push_back(static_cast<TokenId>(rank->id));
    digest += hash64(rank->bytes, rank->id);
    single_bytes += rank->bytes.size() == 1 ? 1 : 0;
  }
  if (single_bytes != 256) throw JsonError("some single bytes have no rank");
  model.options = Json::object({{"type", "BPE"}, {"ignore_merges", true}});
  std::ranges::sort(ids);
  add_merges_by_cutting(ids, [](TokenId /*id*/) { return true; }, model);
  return digest;
}

}  // namespace

RankFileTokens read_rank_file(std::string_view text, const std::string& pattern, TokenizerSpec& spec) {
  const Json digest =
      spec.model.read_once("ranks", text, [&] { return Json(std::to_string(read_ranks(text, spec.model))); });
  KnownFile known = recognize(std::stoull(digest.as_string()));
  const Json split = split_for(pattern.empty() ? known.pattern : pattern);
  spec.stages.pre_tokenizer = stage::sequence("pretokenizers", {split, stage::byte_level()});
  spec.stages.post_processor = spec.stages.decoder = stage::byte_level();
  return std::move(known.tokens);
}

std::string placeholder(std::uint64_t id) { return "<|reserved_token_" + std::to_string(id) + "|>"; }

void add_rank_file_tokens(const RankFileTokens& tokens, TokenizerSpec& spec) {
  if (tokens.empty()) return;
  Vocabulary& vocabulary = spec.model.vocabulary;
  const TokenId last = tokens.rbegin()->first;
  const bool has_gaps = last + 1 != vocabulary.size() + tokens.size();
  for (auto id = static_cast<TokenId>(vocabulary.id_limit()); has_gaps && id <= last; ++id) {
    vocabulary.add(tokens.contains(id) ? tokens.at(id) : placeholder(id), id);
  }
  for (const auto& [id, content] : tokens) {
    spec.stages.added_tokens.push_back({.content = content, .special = true});
  }
}

}  // namespace tokenmill
