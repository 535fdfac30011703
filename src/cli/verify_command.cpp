#include <fmt/format.h>

#include "base/printable.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "store/stored_dataset.h"
#include "store/verify.h"

namespace tokenmill::cli {
namespace {

class VerifyCommand final : public Command {
  Help help() const override {
    return {"verify", "Check every byte of a dataset.", "DATASET [-t TOKENIZER]", "data/web"};
  }

  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        {"dataset", "DATASET", "a dataset's folder, or the prefix of a .bin/.idx pair", store(path_),
         Flag::required},
        json_flag(json_),
    };
    tokenizer_.add_to(flags, "check the ids against this one [default: the one that the dataset carries]",
                      Flag::optional);
    return flags;
  }

  int run(const Plugins& plugins) override {
    const std::optional<Tokenizer> tokenizer = tokenizer_.load(plugins);
    const std::vector<std::string> faults =
        verify(path_, tokenizer ? std::optional(tokenizer->id_limit()) : std::nullopt, check_interrupt);
    if (json_)
      print(Json::object({{"intact", faults.empty()}, {"faults", Json::Array(faults.begin(), faults.end())}})
                .dump(2) +
            "\n");
    for (const std::string& fault : faults) say("damaged", fault);
    if (!faults.empty()) return 1;

    const Dataset dataset = Dataset::open(path_);
    say("intact", fmt::format("{}: {}, {}", printable(path_.string()), count_of(dataset.size(), "row"),
                              count_of(dataset.tokens(), "token")));
    if (dataset.stored().is_pair()) {
      say("note", tokenizer
                      ? "a pair has no checksums, so a changed id that is in range cannot be found"
                      : "a pair has no checksums; name its tokenizer with -t to check the range of its ids");
    }
    return 0;
  }

  std::filesystem::path path_;
  TokenizerFlags tokenizer_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<VerifyCommand>(); }

}  // namespace tokenmill::cli
