#include "encoders/encoder.h"

#include "base/printable.h"
#include "encoders/chat/chat_encoder.h"
#include "encoders/kept_fields.h"
#include "encoders/prompt/prompt_encoder.h"
#include "encoders/protein/protein_encoder.h"
#include "encoders/text_encoder.h"

namespace tokenmill {
namespace {

std::unique_ptr<Encoder> make_kind(const Tokenizer& tokenizer, const BuildOptions& options) {
  const auto check = [&](const std::string& kind, bool has_options) {
    if (has_options && options.kind != kind) {
      throw std::invalid_argument("the options for " + kind + "s need --as " + kind);
    }
  };
  check("chat", options.chat != ChatOptions());
  check("prompt", options.prompt != PromptOptions());
  check("protein", options.protein != ProteinOptions());
  if (options.kind == "text") return make_text_encoder(tokenizer, options);
  if (options.kind == "chat") return make_chat_encoder(tokenizer, options);
  if (options.kind == "prompt") return make_prompt_encoder(tokenizer, options);
  if (options.kind == "protein") return make_protein_encoder(tokenizer, options);
  throw std::invalid_argument("unknown kind of data " + quote(options.kind) +
                              R"(; the kinds are "text", "chat", "prompt", "protein")");
}

}  // namespace

std::unique_ptr<Encoder> make_encoder(const Tokenizer& tokenizer, const BuildOptions& options) {
  BuildOptions named = options;
  if (named.field.empty() && options.kind != "chat")
    named.field = options.kind == "protein" ? "sequence" : "text";
  return keep_fields(make_kind(tokenizer, named), options.keep);
}

}  // namespace tokenmill
