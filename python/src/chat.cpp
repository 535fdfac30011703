#include "chat.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "base/ascii.h"
#include "base/printable.h"
#include "encoders/chat/media/media_rows.h"
#include "encoders/chat/renderer.h"
#include "encoders/chat/row_maker.h"
#include "encoders/chat/template_source.h"
#include "jinja/literal.h"
#include "jinja/printing.h"
#include "media.h"
#include "tokenmill/error.h"

namespace tokenmill::python {
namespace {

using namespace nb::literals;

using ChatColumns =
    std::tuple<std::vector<std::int32_t>, std::vector<std::int32_t>, std::vector<float>, std::string, bool>;
using ByteRanges = std::vector<std::pair<std::size_t, std::size_t>>;

const std::string kInMemory = "conversation";

/// Dots in the name lead inside, as for a file's records. Null if there is no such member.
const jinja::Value* find_member(const jinja::Value& value, std::string_view name) {
  const bool is_list = value.is(jinja::Kind::list);
  for (std::size_t i = 0; i < (is_list || value.is(jinja::Kind::dict) ? value.size : 0); ++i) {
    const std::string position = is_list ? std::to_string(i) : "";
    const std::string_view key = is_list ? position : value.key(i).text();
    const jinja::Value& member = is_list ? value.items[i] : value.value(i);
    if (equal_in_any_case(name, key)) return &member;
    if (name.starts_with(key) && name[key.size()] == '.')
      return find_member(member, name.substr(key.size() + 1));
  }
  return nullptr;
}

std::vector<Value> record_values(const jinja::Value& record, std::span<const Field> fields,
                                 jinja::Arena& arena) {
  std::vector<Value> values(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const jinja::Value* member = find_member(record, fields[i].name);
    if (member == nullptr) continue;
    const bool is_text = member->is(jinja::Kind::string);
    const std::string_view text = (is_text ? *member : jinja::to_json(arena, *member)).text();
    values[i] = {is_text ? ValueKind::text : kind_of_json(text), text};
  }
  return values;
}

std::pair<std::vector<ChatColumns>, std::map<std::string_view, std::uint64_t>> encode_chat(
    const chat::RowMaker& maker, std::string_view record, bool add_generation_prompt) {
  jinja::Arena arena;
  chat::Notes notes;
  std::vector<ChatColumns> rows;
  const auto take = [&](std::span<const chat::Row> made) {
    for (const chat::Row& row : made) {
      const std::span<const TokenId> ids = chat::input_ids_of(row);
      rows.emplace_back(std::vector<std::int32_t>(ids.begin(), ids.end()), chat::labels_of(row), row.weights,
                        chat::media_json(row), row.is_desirable);
    }
  };
  try {
    const std::vector<Value> values =
        record_values(jinja::parse_literal(arena, record), maker.fields(), arena);
    const std::string_view unwanted = maker.make(values, add_generation_prompt, notes, take);
    if (!unwanted.empty()) throw DataError(kInMemory, 0, "it gives no row: " + std::string(unwanted));
  } catch (const BadRecord& fault) {
    throw DataError(kInMemory, 0, fault.what(),
                    fault.remedy().empty() ? "" : std::string(fault.remedy()) + ".");
  } catch (const jinja::Failure& failure) {
    throw DataError(kInMemory, 0, failure.what());
  }
  return {std::move(rows), notes.counts()};
}

std::tuple<std::string, ByteRanges, std::string> render_chat(const chat::Renderer& renderer,
                                                             std::string_view variables) {
  jinja::Arena arena;
  try {
    chat::Renderer::Result result = renderer.render(jinja::parse_literal(arena, variables));
    return {std::move(result.text), std::move(result.generated), std::move(result.lacked)};
  } catch (const jinja::Failure& failure) {
    throw DataError(kInMemory, 0, "the chat template fails: " + quote(failure.what(), 300));
  } catch (const jinja::LimitExceeded& limit) {
    throw TokenizerError(std::string("the chat template was stopped: ") + limit.what());
  }
}

std::string ask_python(const char* module, const char* function, const std::string& request) {
  const nb::gil_scoped_acquire locked;
  const nb::object reply =
      nb::module_::import_(module).attr(function)(nb::bytes(request.data(), request.size()));
  const auto bytes = nb::cast<nb::bytes>(reply);
  return {bytes.c_str(), bytes.size()};
}

}  // namespace

std::string render_with_jinja2(const std::string& request) {
  return ask_python("tokenmill._chat.jinja", "render", request);
}

std::string convert_template(const std::string& request) {
  return ask_python("tokenmill._swift.cache", "answer", request);
}

void bind_chat(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  nb::class_<chat::RowMaker>(module, "ChatRows")
      .def(
          "__init__",
          [](chat::RowMaker* self, const Tokenizer& tokenizer, BuildOptions options) {
            options.jinja_fallback = render_with_jinja2;
            options.template_converter = convert_template;
            options.media_reader = read_media_header;
            options.kind = "chat";
            new (self) chat::RowMaker(tokenizer, RowOptions(options), options.chat, ChatServices(options));
          },
          "tokenizer"_a, "options"_a)
      .def_prop_ro("takes_media", [](const chat::RowMaker& self) { return self.media().takes_any(); })
      .def("encode", encode_chat, "record"_a, "add_generation_prompt"_a, unlocked);
  module.def("template_to_apply", chat::template_to_apply, "tokenizer"_a, "choice"_a.none(), "has_tools"_a);
  nb::class_<chat::Renderer>(module, "ChatRenderer")
      .def(
          "__init__",
          [](chat::Renderer* self, std::string source) {
            new (self) chat::Renderer(std::move(source), render_with_jinja2);
          },
          "source"_a)
      .def("render", render_chat, "variables"_a, unlocked,
           "The text, the byte ranges of its generation blocks, and why Jinja2 had to render it, if so.");
}

}  // namespace tokenmill::python
