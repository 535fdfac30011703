#include "encoders/encoder.h"

#include "base/printable.h"
#include "encoders/kept_fields.h"
#include "encoders/prompt/prompt_encoder.h"
#include "encoders/text_encoder.h"

namespace tokenmill {

std::unique_ptr<Encoder> make_encoder(const Tokenizer& tokenizer, const BuildOptions& options) {
  if (options.kind == "prompt") return keep_fields(make_prompt_encoder(tokenizer, options), options.keep);
  if (options.prompt != PromptOptions())
    throw std::invalid_argument("the options for prompts need --as prompt");
  if (options.kind != "text") {
    throw std::invalid_argument("unknown kind of data " + quote(options.kind) +
                                "; the kinds are \"text\", \"prompt\"");
  }
  return keep_fields(make_text_encoder(tokenizer, options), options.keep);
}

}  // namespace tokenmill
