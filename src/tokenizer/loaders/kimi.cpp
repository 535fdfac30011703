#include "tokenizer/loaders/kimi.h"

#include "tokenizer/loaders/special_tokens.h"
#include "tokenizer/loaders/tiktoken.h"

namespace tokenmill {
namespace {

/// Kimi's class changes the tools before its template sees them. Those that it would change are refused.
Json with_guard_for_kimi_tools(const std::string& source) {
  const char* guard =
      source.find("tools_ts_str") != std::string::npos
          ? R"({%- if tools and not tools_ts_str %}{{ raise_exception("Kimi's code writes tools as TypeScript, )"
            R"(and is never run; pass that text as the variable tools_ts_str") }}{% endif %})"
          : R"({%- if tools | tojson != tools | tojson(sort_keys=true) %}{{ raise_exception("Kimi's code sorts )"
            R"(the keys of tools, and is never run; sort them, as json.dumps does with sort_keys") }}{% endif %})";
  // Jinja drops the line end after a block.
  return Json::object({{"default", source}, {"tool_use", guard + ("\n" + source)}});
}

}  // namespace

bool is_kimi_folder(const ModelFiles& files, const Json& config) {
  const Json& classes =
      config["auto_map"].is_array() ? config["auto_map"] : config["auto_map"]["AutoTokenizer"];
  if (!classes.is_array() || classes.as_array().empty() || !classes.as_array()[0].is_string()) return false;
  // The name may start with "ORG/MODEL--".
  return ("--" + classes.as_array()[0].as_string()).ends_with("--tokenization_kimi.TikTokenTokenizer") &&
         files.has("tiktoken.model") && !files.has(kTokenizerJson);
}

TokenizerSpec load_kimi(ModelFiles& files, Json config) {
  constexpr std::uint64_t kReservedIds = 256;
  TokenizerSpec spec;
  parse_file(files, "tiktoken.model", [&](std::string_view text) {
    return read_rank_file(text, files.note("pattern").string_or("kimi"), spec);
  });
  Settings settings = read_settings(files, std::move(config), false, [] { return Json(); });
  settings.set_default("bos_token", "[BOS]");
  settings.set_default("eos_token", "[EOS]");
  for (std::uint64_t i = 0, first = spec.model.vocabulary.size(); i < kReservedIds; ++i)
    settings.listed.emplace(first + i,
                            Json::object({{"content", placeholder(first + i)}, {"special", true}}));
  add_numbered_tokens(number_python_tokens(settings, spec.model.vocabulary, false), spec);
  if (const Json source = settings.values["chat_template"]; source.is_string())
    settings.values.set("chat_template", with_guard_for_kimi_tools(source.as_string()));
  spec.source.config = resolved_config(settings, "TikTokenTokenizer");
  return spec;
}

}  // namespace tokenmill
