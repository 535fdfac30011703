#include "tokenizer/post_processor.h"

#include <algorithm>

#include "base/printable.h"
#include "tokenizer/models/vocabulary.h"
#include "tokenizer/refusal.h"
#include "tokenizer/text/byte_alphabet.h"
#include "unicode/whitespace.h"

namespace tokenmill {
namespace {

using Item = PostProcessor::Item;
using Kind = Item::Kind;

constexpr Item kFirst{Kind::first_text};

Item special(const Json& id, std::uint32_t type_id = 0) {
  if (id.as_count() >= kIdLimit) refuse("a special token's id above 2,097,151");
  return {Kind::special, type_id, static_cast<TokenId>(id.as_count())};
}

/// From [token, id].
const Json& id_in(const Json& pair) {
  if (pair.as_array().size() != 2) throw JsonError("expected a token and its id");
  return pair.as_array()[1];
}

std::vector<Item> read_template(const Json& pieces, const Json& special_tokens) {
  std::vector<Item> items;
  for (const Json& piece : pieces.as_array()) {
    const bool is_text = piece.contains("Sequence");
    const Json& fields = piece.at(is_text ? "Sequence" : "SpecialToken");
    const std::string& name = fields.at("id").as_string();
    const auto type_id = static_cast<std::uint32_t>(fields.at("type_id").as_count());
    if (is_text) {
      items.push_back({name == "A" ? Kind::first_text : Kind::second_text, type_id});
    } else {
      for (const Json& id : special_tokens.at(name).at("ids").as_array())
        items.push_back(special(id, type_id));
    }
  }
  return items;
}

struct Blanks {
  std::size_t leading = 0;
  std::size_t trailing = 0;
};

Blanks count_blanks(std::string_view token) {
  Blanks blanks;
  bool is_leading = true;
  for (std::size_t at = 0; at < token.size();) {
    const utf8::Char c = utf8::decode(&token[at]);
    const bool is_blank = c.value == byte_alphabet::kChars[' '] || unicode::is_whitespace(c.value);
    is_leading = is_leading && is_blank;
    blanks = {blanks.leading + (is_leading ? 1 : 0), is_blank ? blanks.trailing + 1 : 0};
    at += c.size;
  }
  return blanks;
}

}  // namespace

PostProcessor::PostProcessor(const Json& json) : single_{kFirst}, pair_{kFirst, {Kind::second_text, 1}} {
  if (!json.is_null()) read(json);
  if (std::ranges::count(single_, Kind::first_text, &Item::kind) != 1 ||
      std::ranges::count(single_, Kind::second_text, &Item::kind) != 0) {
    refuse("a template that does not hold its text exactly once");
  }
  std::vector<TokenId>* ids = &prefix_ids_;
  for (const Item& item : single_) {
    if (item.kind == Kind::special) {
      ids->push_back(item.id);
    } else {
      ids = &suffix_ids_;
    }
  }
}

void PostProcessor::set_templates(std::vector<Item> single, std::vector<Item> pair) {
  if (std::exchange(has_templates_, true)) refuse("a second post-processor that adds special tokens");
  single_ = std::move(single);
  pair_ = std::move(pair);
}

void PostProcessor::read(const Json& json) {
  const std::string& type = json.at("type").as_string();
  if (type == "ByteLevel" || type == "RobertaProcessing") {
    if (json["trim_offsets"].bool_or(false)) trims_.push_back(json.at("add_prefix_space").as_bool());
  }
  if (type == "Sequence") {
    for (const Json& item : json.at("processors").as_array()) read(item);
  } else if (type == "TemplateProcessing") {
    const Json& tokens = json.at("special_tokens");
    set_templates(read_template(json.at("single"), tokens), read_template(json.at("pair"), tokens));
  } else if (type == "BertProcessing" || type == "RobertaProcessing") {
    const Item cls = special(id_in(json.at("cls")));
    const Item sep = special(id_in(json.at("sep")));
    // The reference tells these two apart by their fields, not by their type.
    if (json.contains("trim_offsets")) {
      set_templates({cls, kFirst, sep}, {cls, kFirst, sep, sep, {Kind::second_text}, sep});
    } else {
      set_templates({cls, kFirst, sep},
                    {cls, kFirst, sep, {Kind::second_text, 1}, {Kind::special, 1, sep.id}});
    }
  } else if (type != "ByteLevel") {
    refuse("the post-processor " + quote(type));
  }
}

void PostProcessor::trim_offsets(std::span<TracedToken> tokens) const {
  for (const bool spares_first_space : trims_) {
    for (TracedToken& token : tokens) {
      const Blanks blanks = count_blanks(token.text);
      const bool is_first = &token == tokens.data() || token.begin == 0;
      if (blanks.leading > (is_first && spares_first_space ? 1U : 0U)) {
        token.begin = std::min(token.begin + blanks.leading, token.end);
      }
      if (blanks.trailing > 0 && token.end >= blanks.trailing) {
        token.end = std::max(token.end - blanks.trailing, token.begin);
      }
    }
  }
}

}  // namespace tokenmill
