#include "tokenizer/loaders/tokenizer_json.h"

#include <cmath>
#include <cstdlib>

#include "base/ascii.h"
#include "base/json_parse.h"
#include "base/printable.h"
#include "tokenizer/loaders/format2.h"
#include "tokenizer/loaders/model_files.h"
#include "tokenizer/refusal.h"

namespace tokenmill {
namespace {

namespace ondemand = simdjson::ondemand;

/// A vocabulary taken for a tokenizer.json is refused early.
constexpr std::size_t kMaxMembers = 100;

double power_of_ten(int exponent) {
  static const auto powers = [] {
    std::array<double, 309> all{};
    for (std::size_t i = 0; i < all.size(); ++i)
      all[i] = std::strtod(("1e" + std::to_string(i)).c_str(), nullptr);
    return all;
  }();
  return powers[std::min(exponent, 308)];
}

/// The reference rounds twice: the digits to a double, and then one division. That changes the last bit of
/// one score in seven, and with it some ids.
double parse_score(std::string_view number) {
  std::uint64_t digits = 0;
  int exponent = 0;
  bool in_fraction = false;
  bool is_full = false;
  std::size_t at = number.starts_with('-') ? 1 : 0;
  for (; at < number.size() && (number[at] == '.' || is_ascii_digit(number[at])); ++at) {
    if (number[at] == '.') {
      in_fraction = true;
      continue;
    }
    const unsigned digit = number[at] - '0';
    is_full = is_full || digits > (UINT64_MAX - digit) / 10;
    if (!is_full) digits = digits * 10 + digit;
    exponent += (is_full ? 1 : 0) - (in_fraction ? 1 : 0);
  }
  if (at < number.size() && (number[at] | 0x20) == 'e') {
    exponent += static_cast<int>(std::clamp(std::strtol(&number[at + 1], nullptr, 10), -999L, 999L));
  }
  auto value = static_cast<double>(digits);
  for (; exponent < -308; exponent += 308) value /= power_of_ten(308);
  value = exponent < 0 ? value / power_of_ten(-exponent) : value * power_of_ten(exponent);
  return number.starts_with('-') ? -value : value;
}

void read_scored_tokens(ondemand::array tokens, Scores scores, ModelSpec& model) {
  for (auto pair : tokens) {
    std::size_t count = 0;
    for (auto item : pair.get_array()) {
      if (count++ == 0) {
        model.vocabulary.add(item.get_string().value(), model.scores.size());
      } else {
        const std::string_view number = item.raw_json_token();
        const double exact = item.get_double();
        model.scores.push_back(scores == Scores::exact ? exact : parse_score(number));
      }
    }
    if (count != 2) throw JsonError("each Unigram entry must be a token and a score");
  }
}

using TextPair = std::pair<std::string_view, std::string_view>;

TextPair read_merge(ondemand::value merge) {
  if (merge.type() == ondemand::json_type::string) {
    const std::string_view line = merge.get_string();
    const std::size_t space = line.find(' ');
    if (space == line.npos || line.rfind(' ') != space)
      throw JsonError("the merge " + quote(line) + " is no pair");
    return {line.substr(0, space), line.substr(space + 1)};
  }
  TextPair pair;
  std::size_t count = 0;
  for (auto item : merge.get_array()) (count++ == 0 ? pair.first : pair.second) = item.get_string().value();
  if (count != 2) throw JsonError("each merge must be two tokens");
  return pair;
}

void read_vocabulary(ondemand::object entries, Vocabulary& vocabulary) {
  for (auto entry : entries) {
    const std::string_view token = entry.unescaped_key();
    vocabulary.add(token, entry.value().get_uint64());
  }
}

void read_model(ondemand::object object, Scores scores, ModelSpec& model) {
  std::vector<TextPair> merges;
  // Old files leave the type out, and the fields tell it.
  const char* implied_type = "WordLevel";
  for (auto field : object) {
    const std::string_view key = field.unescaped_key();
    ondemand::value value = field.value();
    if (key == "merges") {
      for (auto merge : value.get_array()) merges.push_back(read_merge(merge.value()));
      implied_type = "BPE";
    } else if (key == "vocab" && value.type() == ondemand::json_type::array) {
      read_scored_tokens(value.get_array(), scores, model);
      implied_type = "Unigram";
    } else if (key == "vocab") {
      read_vocabulary(value.get_object(), model.vocabulary);
    } else {
      model.options.set(key, to_json(value));
    }
  }
  if (model.options.contains("max_input_chars_per_word")) implied_type = "WordPiece";
  if (!model.options.contains("type")) model.options.set("type", implied_type);
  model.merges.edit().reserve(merges.size());
  model.add_merges(merges);
}

std::vector<AddedToken> read_added_tokens(const Json& list) {
  std::vector<AddedToken> tokens;
  for (const Json& token : list.as_array()) {
    tokens.push_back({token.at("content").as_string(), token.at("single_word").as_bool(),
                      token.at("lstrip").as_bool(), token.at("rstrip").as_bool(),
                      token.at("normalized").as_bool(), token.at("special").as_bool()});
  }
  return tokens;
}

template <typename Read>
void read_top_object(std::string_view text, const Read& read) {
  try {
    const simdjson::padded_string padded(without_byte_order_mark(text));
    ondemand::parser parser;
    ondemand::document document = parser.iterate(padded);
    read(document.get_object().value());
  } catch (const simdjson::simdjson_error& error) {
    throw JsonError(std::string("not valid JSON for a tokenizer: ") + error.what());
  }
}

/// Returns all members but the model.
Json read_members(std::string_view text, Scores scores, ModelSpec& model) {
  Json rest;
  read_top_object(text, [&](ondemand::object object) {
    for (auto field : object) {
      const std::string_view key = field.unescaped_key();
      if (key == "model") {
        read_model(field.value().get_object(), scores, model);
      } else if (rest.is_null() || rest.as_object().size() < kMaxMembers) {
        rest.set(key, to_json(field.value().value()));
      } else {
        throw JsonError("not a tokenizer.json: it has too many members");
      }
    }
  });
  if (model.options.is_null()) throw JsonError("not a tokenizer.json: it has no \"model\"");
  return rest;
}

}  // namespace

Json read_tokenizer_json(std::string_view text, TokenizerSpec& spec, Scores scores) {
  const std::string_view kind = scores == Scores::exact ? "tokenizer.json, exact" : "tokenizer.json";
  const Json rest = spec.model.read_once(kind, text, [&] { return read_members(text, scores, spec.model); });
  const std::string version = rest["version"].string_or("1.0");
  if (version != "1.0" && version != "2.0") refuse("the format version " + quote(version));
  spec.stages = {rest["normalizer"], rest["pre_tokenizer"], rest["post_processor"], rest["decoder"], {}};
  if (rest.contains("added_tokens")) spec.stages.added_tokens = read_added_tokens(rest["added_tokens"]);
  if (version == "2.0") convert_format2(rest["piece_normalizer"], spec);
  return rest.is_null() ? Json::object() : rest;
}

Json read_added_token_list(std::string_view text) {
  Json tokens;
  read_top_object(text, [&](ondemand::object object) {
    auto list = object["added_tokens"];
    if (list.error() != simdjson::NO_SUCH_FIELD) tokens = to_json(list.value());
  });
  return tokens;
}

void read_vocab_json(std::string_view text, Vocabulary& vocabulary) {
  read_top_object(text, [&](ondemand::object object) { read_vocabulary(object, vocabulary); });
}

}  // namespace tokenmill
