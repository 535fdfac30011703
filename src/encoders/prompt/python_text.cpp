#include "encoders/prompt/python_text.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/json_lexer.h"
#include "base/text.h"
#include "jinja/arena.h"
#include "jinja/errors.h"
#include "jinja/literal.h"
#include "jinja/printing.h"
#include "records/record.h"
#include "unicode/properties.h"

namespace tokenmill {
namespace {

bool is_printable(char32_t c) {
  const unicode::Category category = unicode::properties(c).category();
  return category != unicode::Category::Cn && category < unicode::Category::Zs;
}

}  // namespace

// It goes token by token, since a record may nest deeper than a template's values may.
std::string python_text(std::string_view json, FunctionRef<void(std::string&)> change) try {
  std::string out;
  for_each_json_token(json, [&](char kind, std::string_view token) {
    if (std::ranges::all_of(token, is_ascii_digit)) {
      out += token;  // Most labels are such numbers, which need no parsing.
    } else if (kind == JsonLexer::kString || kind == JsonLexer::kWord) {
      jinja::Arena arena;
      jinja::Value value = jinja::parse_literal(arena, token);
      std::string changed;
      if (kind == JsonLexer::kString && !trim({token.end(), json.end()}).starts_with(':')) {
        change(changed = value.text());
        value = jinja::string(changed);
      }
      out += jinja::repr(arena, value, is_printable).text();
    } else if (kBlanks.find(kind) == kBlanks.npos) {
      out += kind;
      if (kind == ',' || kind == ':') out += ' ';
    }
  });
  return out;
} catch (const jinja::Failure&) {
  throw BadRecord("lone_surrogate", "a nested text has a lone surrogate, which is half a character");
}

}  // namespace tokenmill
