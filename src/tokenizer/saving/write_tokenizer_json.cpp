#include "tokenizer/saving/write_tokenizer_json.h"

#include <cmath>
#include <cstdint>
#include <optional>

namespace tokenmill {
namespace {

/// `tokenizers` reads a number by rounding its digits to a double and dividing that by a power of ten, so the
/// usual shortest form often comes back one bit off. This finds the fewest digits that come back exactly.
std::optional<std::string> spell_for_reference(double score) {
  constexpr std::size_t kExactPowers = 22;
  const double size = std::fabs(score);
  double power = 10;
  // NOLINTNEXTLINE(bugprone-float-loop-counter): these powers of ten are exact.
  for (std::size_t decimals = 1; decimals <= kExactPowers && size * power < 1.8e19; ++decimals, power *= 10) {
    const double near = std::round(size * power);
    for (const double digits :
         {near, std::floor(std::nextafter(near, 0)), std::ceil(std::nextafter(near, HUGE_VAL))}) {
      if (digits / power != size) continue;
      std::string text = std::to_string(static_cast<std::uint64_t>(digits));
      if (text.size() <= decimals) text.insert(0, decimals + 1 - text.size(), '0');
      text.insert(text.size() - decimals, ".");
      return std::signbit(score) ? "-" + text : text;
    }
  }
  return std::nullopt;
}

/// Starts an item on a line of its own.
void begin_item(std::string& out) { out += out.back() == '[' || out.back() == '{' ? "\n" : ",\n"; }

void write_scored_tokens(const ModelSpec& model, std::string& out) {
  out += "\"vocab\": [";
  for (TokenId id = 0; id < model.scores.size(); ++id) {
    begin_item(out);
    out += '[';
    append_json_string(out, model.vocabulary.token(id).value_or(""));
    const std::optional<std::string> exact = spell_for_reference(model.scores[id]);
    out.append(", ").append(exact ? *exact : Json(model.scores[id]).dump()) += ']';
  }
  out += "\n]";
}

void write_tokens(const ModelSpec& model, std::string& out) {
  out += "\"vocab\": {";
  model.vocabulary.for_each([&](std::string_view token, TokenId id) {
    begin_item(out);
    append_json_string(out, token);
    out.append(": ").append(std::to_string(id));
  });
  out += "\n}";
}

void write_merges(const ModelSpec& model, std::string& out) {
  out += ",\n\"merges\": [";
  for (const Merge& merge : model.merges) {
    begin_item(out);
    out += '[';
    append_json_string(out, model.vocabulary.token(merge.left).value_or(""));
    out += ", ";
    append_json_string(out, model.vocabulary.token(merge.right).value_or(""));
    out += ']';
  }
  out += "\n]";
}

void write_members(const Json& object, std::string& out) {
  for (const auto& [key, value] : object.as_object()) {
    append_json_string(out, key);
    out.append(": ").append(value.dump(2)).append(",\n");
  }
}

}  // namespace

Json describe(const AddedTokens::Entry& entry) {
  return Json::object({{"content", entry.token.content},
                       {"single_word", entry.token.single_word},
                       {"lstrip", entry.token.lstrip},
                       {"rstrip", entry.token.rstrip},
                       {"normalized", entry.token.normalized},
                       {"special", entry.is_special}});
}

std::string write_tokenizer_json(const TokenizerEngine& engine) {
  Json::Array added;
  for (const AddedTokens::Entry& entry : engine.added_tokens().entries()) {
    added.emplace_back(describe(entry)).set("id", entry.id);
  }
  const Stages& stages = engine.stages();
  std::string out = "{\n";
  write_members(Json::object({{"version", "1.0"},
                              {"truncation", Json()},
                              {"padding", Json()},
                              {"added_tokens", std::move(added)},
                              {"normalizer", stages.normalizer},
                              {"pre_tokenizer", stages.pre_tokenizer},
                              {"post_processor", stages.post_processor},
                              {"decoder", stages.decoder}}),
                out);
  const ModelSpec& model = engine.model()->spec();
  out += "\"model\": {\n";
  write_members(model.options, out);
  model.options["type"] == Json("Unigram") ? write_scored_tokens(model, out) : write_tokens(model, out);
  if (model.options["type"] == Json("BPE")) write_merges(model, out);
  out += "\n}\n}\n";
  return out;
}

}  // namespace tokenmill
