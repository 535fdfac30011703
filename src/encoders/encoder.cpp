#include "encoders/encoder.h"

#include "base/printable.h"
#include "encoders/chat/chat_encoder.h"
#include "encoders/id_encoder.h"
#include "encoders/kept_fields.h"
#include "encoders/prompt/prompt_encoder.h"
#include "encoders/protein/protein_encoder.h"
#include "encoders/text_encoder.h"
#include "options/option.h"

namespace tokenmill {
namespace {

std::unique_ptr<Encoder> make_kind(const Tokenizer& tokenizer, const BuildOptions& all) {
  if (all.kind == "text") return make_text_encoder(tokenizer, RowOptions(all));
  if (all.kind == "chat") return make_chat_encoder(tokenizer, RowOptions(all), all.chat, ChatServices(all));
  if (all.kind == "prompt") return make_prompt_encoder(tokenizer, RowOptions(all), all.prompt);
  if (all.kind == "protein") return make_protein_encoder(tokenizer, RowOptions(all), all.protein);
  throw std::invalid_argument("unknown kind of data " + quote(all.kind) +
                              R"(; the kinds are "text", "chat", "prompt", "protein", "ids")");
}

}  // namespace

std::unique_ptr<Encoder> make_encoder(const Tokenizer& tokenizer, const BuildOptions& options) {
  if (options.kind == kIdsKind) return make_id_encoder(tokenizer, options);
  check_options_fit_kind(options);
  return keep_fields(make_kind(tokenizer, options), options.keep);
}

}  // namespace tokenmill
