#include <fmt/format.h>
#include <unistd.h>

#include "base/file.h"
#include "base/utf8.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "records/input.h"
#include "simd/byte_search.h"
#include "tokenmill/error.h"

namespace tokenmill::cli {
namespace {

std::string read_standard_input() {
  constexpr std::size_t kBlock = std::size_t{64} << 10;
  const File input = File::duplicate(STDIN_FILENO, kStandardInput);
  Buffer<char> text;
  while (const std::size_t count = input.read_some({text.prepare(kBlock), kBlock}))
    text.commit(text.end() + count);
  return std::string(text.view());
}

class EncodeCommand final : public Command {
  Help help() const override {
    return {"encode", "Print a text's token ids as a JSON array.", "-t TOKENIZER [TEXT]",
            "-t openai-community/gpt2 \"Hello world\""};
  }

  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        {"text", "TEXT", "the text to encode [default: all of standard input]", store(text_)},
        {"--no-special-tokens", "", "leave out the special tokens that the tokenizer adds, such as BOS",
         turn(add_special_tokens_, false)},
    };
    tokenizer_.add_to(flags, kTokenizerHelp, Flag::required);
    return flags;
  }

  int run(const Plugins& plugins) override {
    const Tokenizer tokenizer = *tokenizer_.load(plugins);
    const std::string text = text_ ? *text_ : read_standard_input();
    if (!utf8::is_valid(text)) {
      const std::string_view bytes = text;
      const std::size_t valid = utf8::valid_prefix(bytes);
      throw DataError(text_ ? "TEXT" : std::string(kStandardInput),
                      1 + simd::count_newlines(bytes.substr(0, valid)),
                      invalid_text(bytes.substr(valid)).what());
    }
    print(fmt::format("[{}]\n", fmt::join(tokenizer.encode(text, add_special_tokens_), ", ")));
    return 0;
  }

  std::optional<std::string> text_;
  TokenizerFlags tokenizer_;
  bool add_special_tokens_ = true;
};

}  // namespace

std::unique_ptr<Command> encode_command() { return std::make_unique<EncodeCommand>(); }

}  // namespace tokenmill::cli
