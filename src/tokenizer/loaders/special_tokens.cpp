#include "tokenizer/loaders/special_tokens.h"

#include <algorithm>
#include <set>

#include "base/printable.h"
#include "tokenizer/refusal.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kMaxSentinels = 100'000;

std::set<std::string> contents_of(const std::vector<Json>& tokens) {
  std::set<std::string> contents;
  for (const Json& token : tokens) contents.insert(content_of(token));
  return contents;
}

std::string token_for(const Settings& settings, const std::string& word) {
  if (!word.ends_with("_token") && word != "src_lang") return word;
  if (settings.values[word].is_null()) throw JsonError("this tokenizer class needs a " + word);
  return content_of(settings.values[word]);
}

Json read_words(std::string_view words, const Settings& settings, const TokenizerSpec& spec, Json& table) {
  Json pieces = Json::array();
  for (std::size_t at = 0; at < words.size();) {
    const std::size_t end = std::min(words.find(' ', at), words.size());
    std::string word(words.substr(at, end - at));
    at = end + 1;
    int type_id = 0;
    if (word.size() > 2 && word[word.size() - 2] == ':') {
      type_id = word.back() - '0';
      word.resize(word.size() - 2);
    }
    const bool is_text = word == "A" || word == "B";
    const std::string name = token_for(settings, word);
    if (!is_text) {
      table.set(name, Json::object({{"id", name},
                                    {"ids", Json::array({id_in(spec, settings, word)})},
                                    {"tokens", Json::array({name})}}));
    }
    pieces.push_back(Json::object(
        {{is_text ? "Sequence" : "SpecialToken", Json::object({{"id", name}, {"type_id", type_id}})}}));
  }
  return pieces;
}

}  // namespace

void add_configured_tokens(const Settings& settings, Stages& stages) {
  std::vector<AddedToken>& tokens = stages.added_tokens;
  const std::set<std::string> has_role = contents_of(settings.role_tokens());
  std::map<std::string, AddedToken> known;
  for (const AddedToken& token : tokens) known[token.content] = token;
  const auto add = [&](const Json& token) {
    tokens.push_back(to_added_token(token, has_role.contains(content_of(token))));
  };
  for (const auto& [id, token] : settings.listed) {
    const AddedToken listed = to_added_token(token);
    const auto [old, is_new] = known.emplace(listed.content, listed);
    if (is_new || old->second != listed) add(token);
  }
  std::set<std::string> seen;
  for (const Json& token : settings.special_tokens()) {
    if (!known.contains(content_of(token)) && seen.insert(token.dump()).second) add(token);
  }
}

std::map<TokenId, AddedToken> number_python_tokens(const Settings& settings, const Vocabulary& vocabulary,
                                                   bool is_transformers4) {
  std::map<TokenId, AddedToken> tokens;
  std::map<std::string, TokenId> ids;
  std::size_t size = vocabulary.size();
  for (const auto& [id, token] : settings.listed) {
    if (id >= kIdLimit) refuse("a vocabulary of more than 2,097,152 ids");
    tokens[id] = to_added_token(token);
    const bool is_new = ids.insert_or_assign(content_of(token), id).second;
    size += is_new && vocabulary.find(content_of(token)) == kNoToken ? 1 : 0;
  }
  std::vector<Json> special = settings.special_tokens();
  if (is_transformers4) {
    // There the model's own roles come last.
    const auto extra = special.end() - std::ssize(settings.extra_tokens());
    const auto standard =
        std::ranges::count_if(kRoles, [&](auto role) { return !settings.values[role].is_null(); });
    std::rotate(special.begin() + standard, extra, special.end());
  }
  std::set<std::string_view> seen;
  for (const Json& token : special) {
    const std::string& content = content_of(token);
    // A token with two roles has the flags of the first.
    if (content.empty() || !seen.insert(content).second) continue;
    const auto [known, is_new] = ids.emplace(content, vocabulary.find(content));
    TokenId& id = known->second;
    if (id == kNoToken) id = static_cast<TokenId>(size++);
    if (is_new || (is_transformers4 && token.is_object()))
      tokens[id] = to_added_token(is_transformers4 ? token : content);
    tokens[id].special = true;
  }
  for (auto& [id, token] : tokens) {
    if (token.single_word) refuse("the single-word token " + quote(token.content) + " in a slow tokenizer");
    token.normalized = false;
  }
  return tokens;
}

void add_numbered_tokens(const std::map<TokenId, AddedToken>& tokens, TokenizerSpec& spec) {
  Vocabulary& vocabulary = spec.model.vocabulary;
  auto next_id = static_cast<TokenId>(vocabulary.size());
  const bool is_in_order = std::ranges::all_of(tokens, [&](const auto& entry) {
    const TokenId id = vocabulary.find(entry.second.content);
    return entry.first == (id == kNoToken ? next_id++ : id);
  });
  spec.stages.added_tokens.clear();
  for (const auto& [id, token] : tokens) {
    if (!is_in_order) vocabulary.add(token.content, id);
    spec.stages.added_tokens.push_back(token);
  }
}

std::string sentinel(std::uint64_t number) {
  if (number >= kMaxSentinels) refuse("a count of extra_ids above 100,000");
  return "<extra_id_" + std::to_string(number) + ">";
}

void add_sentinels(std::uint64_t count, Settings& settings) {
  Json tokens = settings.values[kAdditionalTokens];
  if (tokens.dump().find("<extra_id_") != std::string::npos) return;
  for (std::uint64_t i = 0; i < count; ++i) tokens.push_back(sentinel(i));
  settings.values.set(kAdditionalTokens, tokens);
}

TokenId id_in(const TokenizerSpec& spec, const Settings& settings, const std::string& role_or_token) {
  const std::string content = token_for(settings, role_or_token);
  const Vocabulary& vocabulary = spec.model.vocabulary;
  if (const TokenId id = vocabulary.find(content); id != kNoToken) return id;
  const bool is_unigram = spec.model.options["type"] == Json("Unigram");
  const std::size_t size = is_unigram ? spec.model.scores.size() : vocabulary.size();
  std::set<std::string_view> earlier;
  for (const AddedToken& token : spec.stages.added_tokens) {
    if (token.content.empty() || vocabulary.find(token.content) != kNoToken) continue;
    if (token.content == content) return static_cast<TokenId>(size + earlier.size());
    earlier.insert(token.content);
  }
  throw JsonError("this tokenizer class needs the token " + quote(content));
}

Json make_template(std::string_view single, std::string_view pair, const Settings& settings,
                   const TokenizerSpec& spec) {
  Json table = Json::object();
  Json processor = Json::object({{"type", "TemplateProcessing"}});
  processor.set("single", read_words(single, settings, spec, table));
  processor.set("pair", read_words(pair, settings, spec, table));
  processor.set("special_tokens", table);
  return processor;
}

Json bos_eos_template(const Settings& settings, const TokenizerSpec& spec) {
  const auto adds = [&](const std::string& role) {
    return is_set(settings.values["add_" + role]) && !settings.values[role].is_null();
  };
  const auto words = [&](const char* text, const std::string& type) {
    return (adds("bos_token") ? "bos_token" + type + " " : "") + text + type +
           (adds("eos_token") ? " eos_token" + type : "");
  };
  const std::string single = words("A", ":0");
  return make_template(single, single + " " + words("B", ":1"), settings, spec);
}

}  // namespace tokenmill
