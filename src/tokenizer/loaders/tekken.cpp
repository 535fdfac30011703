#include "tokenizer/loaders/tekken.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/base64.h"
#include "base/printable.h"
#include "tokenizer/loaders/special_tokens.h"
#include "tokenizer/loaders/tiktoken.h"
#include "tokenizer/refusal.h"
#include "tokenizer/scanner/split_rules.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kMaxTekkenSpecials = 100'000;
constexpr std::string_view kUnlistedVersions[] = {"v1", "v2", "v3", "v7"};
constexpr std::string_view kListedVersions[] = {"v11", "v13", "v15"};
/// What the early versions have if they list none.
constexpr std::string_view kEarlySpecials = R"(["<unk>", "<s>", "</s>", "[INST]", "[/INST]",
  "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]", "[TOOL_RESULTS]", "[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]",
  "<pad>", "[IMG_BREAK]", "[IMG_END]", "[PREFIX]", "[MIDDLE]", "[SUFFIX]", "[SYSTEM_PROMPT]",
  "[/SYSTEM_PROMPT]", "[TOOL_CONTENT]"])";

Json::Array tekken_specials(const Json& file) {
  const std::string& version = file.at("config").at("version").as_string();
  const bool is_early = std::ranges::count(kUnlistedVersions, version) != 0;
  if (!is_early && std::ranges::count(kListedVersions, version) == 0)
    refuse("a tekken.json of version " + quote(version));
  Json::Array tokens;
  if (is_early && file["special_tokens"].is_null()) {
    tokens = Json::parse(kEarlySpecials).as_array();
  } else {
    for (const Json& token : file.at("special_tokens").as_array()) {
      if (token.at("rank").as_count() != tokens.size())
        throw JsonError("its special tokens are out of order");
      tokens.emplace_back(token.at("token_str").as_string());
    }
  }
  const std::uint64_t count = file["config"].at("default_num_special_tokens").as_count();
  if (count > kMaxTekkenSpecials) refuse("a tekken.json with more than 100,000 special tokens");
  if (count < tokens.size()) throw JsonError("it has more special tokens than default_num_special_tokens");
  while (tokens.size() < count) tokens.emplace_back("<SPECIAL_" + std::to_string(tokens.size()) + ">");
  return tokens;
}

/// Special tokens share the vocabulary, where a piece of text that spells one whole would find it. The
/// pattern always cuts between a letter or digit and a closing bracket.
bool is_never_one_piece(std::string_view token) {
  return (token.ends_with(']') || token.ends_with('>')) &&
         std::ranges::any_of(token, [](char c) { return is_ascii_letter(c) || is_ascii_digit(c); });
}

/// Returns the special tokens.
Json read_tekken(std::string_view text, ModelSpec& model) {
  const Json file = Json::parse(text);
  if (file.at("config").at("pattern").as_string() != patterns::kTekken)
    refuse("a tekken.json with another split pattern than Mistral's");
  const Json::Array specials = tekken_specials(file);
  const Json::Array& ranks = file.at("vocab").as_array();
  const std::uint64_t size = file["config"].at("default_vocab_size").as_count();
  if (size < specials.size() || size - specials.size() > ranks.size())
    throw JsonError("its count of ranks does not fit default_vocab_size");

  RankReader reader(model);
  for (std::uint64_t rank = 0; rank < size - specials.size(); ++rank) {
    const std::optional<std::string> bytes = decode_base64(ranks[rank].at("token_bytes").as_string());
    if (!bytes || bytes->empty() || ranks[rank].at("rank").as_count() != rank ||
        !reader.add(*bytes, specials.size() + rank))
      throw JsonError("rank " + std::to_string(rank) + " is out of order, or has no token of its own");
  }
  reader.finish();
  for (std::size_t id = 0; id < specials.size(); ++id) {
    const std::string& token = specials[id].as_string();
    if (model.vocabulary.find(token) != kNoToken)
      throw JsonError("it has the token " + quote(token) + " twice");
    if (!is_never_one_piece(token)) refuse("the special token " + quote(token) + ", which has no brackets,");
    model.vocabulary.add(token, id);
  }
  return specials;
}

}  // namespace

bool is_tekken_file(std::string_view text) {
  return text.find(R"("default_num_special_tokens")") != std::string_view::npos &&
         text.find(R"("token_bytes")") != std::string_view::npos;
}

void load_tekken(ModelFiles& files, Settings& settings, TokenizerSpec& spec) {
  const Json specials = parse_file(files, kTekkenJson, [&](std::string_view text) {
    return spec.model.read_once("tekken", text, [&] { return read_tekken(text, spec.model); });
  });
  set_rank_stages("tekken", spec.stages);
  for (std::uint64_t id = 0; const Json& token : specials.as_array())
    settings.listed[id++] = Json::object({{"content", token}, {"special", true}});
  for (const auto& [role, token] : {std::pair{"bos_token", "<s>"},
                                    {"eos_token", "</s>"},
                                    {"unk_token", "<unk>"},
                                    {"pad_token", "<pad>"}}) {
    if (std::ranges::count(specials.as_array(), Json(token)) != 0) settings.set_default(role, token);
  }
  settings.set_default("add_bos_token", true);
  settings.set_default("split_special_tokens", true);
  settings.set_default("padding_side", "left");
  add_numbered_tokens(number_python_tokens(settings, spec.model.vocabulary, false), spec);
  spec.stages.post_processor = bos_eos_template(settings, spec);
}

}  // namespace tokenmill
