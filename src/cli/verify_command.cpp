#include <fmt/format.h>

#include "base/printable.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "store/metadata.h"
#include "store/remote/url.h"
#include "store/row_source.h"
#include "store/verify.h"

namespace tokenmill::cli {
namespace {

class VerifyCommand final : public Command {
  Help help() const override {
    return {"verify", "Check every byte of a dataset for damage.", "DATASET [-t TOKENIZER]", "data/web"};
  }

  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        dataset_flag(store(path_)),
        json_flag(json_),
    };
    tokenizer_.add_to(flags,
                      "check the ids against this vocabulary [default: that of the dataset's own tokenizer]",
                      Flag::optional);
    return flags;
  }

  int run(const Plugins& plugins) override {
    const std::optional<Tokenizer> tokenizer = tokenizer_.load(plugins);
    std::vector<std::string> locations;
    for (const std::string& split : split_names_at(path_))
      locations.push_back(location_in(path_.native(), split));
    if (locations.empty()) locations.push_back(path_);
    std::vector<std::string> faults;
    for (const std::string& path : locations) {
      const auto found =
          verify(path, tokenizer ? std::optional(tokenizer->id_limit()) : std::nullopt, check_interrupt);
      faults.insert(faults.end(), found.begin(), found.end());
    }
    if (json_)
      print(Json::object({{"intact", faults.empty()}, {"faults", Json::Array(faults.begin(), faults.end())}})
                .dump(2) +
            "\n");
    for (const std::string& fault : faults) say("damaged", fault);
    if (!faults.empty()) return 1;
    for (const std::string& path : locations) say_intact(path, shown_location(path), tokenizer.has_value());
    return 0;
  }

  static void say_intact(const std::filesystem::path& path, const std::string& name, bool has_tokenizer) {
    const Dataset dataset = Dataset::open(path);
    say("intact", fmt::format("{}: {}, {}", printable(name), count_of(dataset.size(), "row"),
                              count_of(dataset.tokens(), "token")));
    if (metadata_of(dataset).is_pair()) {
      say("note", has_tokenizer
                      ? "a pair has no checksums, so a changed id that is in range cannot be found"
                      : "a pair has no checksums; name its tokenizer with -t to check the range of its ids");
    }
  }

  std::filesystem::path path_;
  TokenizerFlags tokenizer_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<VerifyCommand>(); }

}  // namespace tokenmill::cli
