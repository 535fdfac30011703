#include "tokenizer/loaders/tiktoken.h"

#include <fmt/core.h>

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
    {"tekken", patterns::kTekken}, {"kimi", patterns::kKimi}};
constexpr const char* kPatternHelp =
    "Name it with ‹--pattern›: gpt2, cl100k, o200k, llama3, qwen2, qwen3.5, tekken, kimi, or a regex.";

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

/// Each group of ids has some named tokens, and reserved ones that count up in the gaps.
RankFileTokens llama4_tokens() {
  constexpr std::pair<TokenId, std::string_view> kNamed[] = {{200000, "begin_of_text"},
                                                             {200001, "end_of_text"},
                                                             {200002, "fim_prefix"},
                                                             {200003, "fim_middle"},
                                                             {200004, "fim_suffix"},
                                                             {200005, "header_start"},
                                                             {200006, "header_end"},
                                                             {200007, "eom"},
                                                             {200008, "eot"},
                                                             {200009, "step"},
                                                             {200016, "python_start"},
                                                             {200017, "python_end"},
                                                             {200018, "finetune_right_pad"},
                                                             {200080, "image_start"},
                                                             {200081, "image_end"},
                                                             {200084, "tile_x_separator"},
                                                             {200085, "tile_y_separator"},
                                                             {200090, "image"},
                                                             {200092, "patch"},
                                                             {201142, "reasoning_thinking_start"},
                                                             {201143, "reasoning_thinking_end"}};
  constexpr struct {
    TokenId first, stop;
    std::string_view prefix;
    unsigned first_number;
  } kGroups[] = {{200010, 200016, "text_post_train_", 0},
                 {200019, 200080, "text_post_train_", 8},
                 {200080, 201134, "vision_", 0},
                 {201134, 201142, "reasoning_", 0},
                 {201144, 202048, "", 0}};
  RankFileTokens tokens;
  for (const auto& [id, name] : kNamed) tokens[id] = fmt::format("<|{}|>", name);
  for (auto [id, stop, prefix, number] : kGroups) {
    for (; id < stop; ++id) {
      if (!tokens.contains(id)) tokens[id] = fmt::format("<|{}reserved_special_token_{}|>", prefix, number++);
    }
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
    case 0xDB5A4E70E0418710:
      return {"o200k", llama4_tokens()};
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

bool RankReader::add(std::string_view bytes, std::uint64_t id) {
  if (model_.vocabulary.token(static_cast<TokenId>(id))) return false;
  model_.vocabulary.add(byte_alphabet::spell(bytes), id);
  if (model_.vocabulary.size() == ids_.size()) return false;
  ids_.push_back(static_cast<TokenId>(id));
  digest_ += hash64(bytes, id);
  single_bytes_ += bytes.size() == 1 ? 1 : 0;
  return true;
}

std::uint64_t RankReader::finish() {
  if (single_bytes_ != 256) throw JsonError("some single bytes have no rank");
  model_.options = Json::object({{"type", "BPE"}, {"ignore_merges", true}});
  std::ranges::sort(ids_);
  add_merges_by_cutting(ids_, [](TokenId /*id*/) { return true; }, model_);
  return digest_;
}

namespace {

std::uint64_t read_ranks(std::string_view text, ModelSpec& model) {
  RankReader reader(model);
  std::size_t number = 0;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    if (line.empty()) continue;
    const std::optional<Rank> rank = parse_rank(line);
    if (!rank || !reader.add(rank->bytes, rank->id)) {
      throw JsonError("line " + std::to_string(number) +
                      (rank ? " repeats a token or a rank: " : " is no token and rank: ") + quote(line));
    }
  }
  return reader.finish();
}

}  // namespace

void set_rank_stages(std::string_view pattern, Stages& stages) {
  stages.pre_tokenizer = stage::sequence("pretokenizers", {split_for(pattern), stage::byte_level()});
  stages.post_processor = stages.decoder = stage::byte_level();
}

RankFileTokens read_rank_file(std::string_view text, const std::string& pattern, TokenizerSpec& spec) {
  const Json digest =
      spec.model.read_once("ranks", text, [&] { return Json(std::to_string(read_ranks(text, spec.model))); });
  KnownFile known = recognize(std::stoull(digest.as_string()));
  set_rank_stages(pattern.empty() ? known.pattern : pattern, spec.stages);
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
