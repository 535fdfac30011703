#include <fmt/format.h>
#include <unistd.h>

#include "base/printable.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "search/search.h"

namespace tokenmill::cli {
namespace {

class SearchCommand final : public Command {
  Help help() const override {
    return {"search", "Find the rows that contain a phrase.", "DATASET PHRASE [--limit N] [--json]",
            "data/web 'to be or not to be'",
            "The exit code is 1 if no row has it. Put -- before a phrase that starts with a dash.\n"};
  }

  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        dataset_flag(store(path_)),
        {"phrase", "PHRASE", "the text to find; it may start and end inside words", store(phrase_),
         Flag::required},
        {"--limit", "N", "stop after the first N matches",
         [this](const std::string& value) { options_.limit = parse_count(value, 1); }},
        json_flag(json_),
        threads_flag(options_.threads),
    };
    tokenizer_.add_to(flags, kOwnTokenizerHelp, Flag::optional);
    return flags;
  }

  int run(const Plugins& plugins) override {
    const auto start = std::chrono::steady_clock::now();
    const std::vector<NamedRows> splits = open_splits(path_);
    options_.tokenizer = tokenizer_.load(plugins);
    const std::uint64_t found = print_matches(splits);
    if (json_) print(found == 0 ? "[]\n" : "\n]\n");
    say("found", fmt::format("{} {}{} in {}", with_commas(found), found == 1 ? "match" : "matches",
                             found == options_.limit ? ", which is the limit," : "",
                             format_duration(std::chrono::steady_clock::now() - start)));
    return found == 0 ? 1 : 0;
  }

  std::uint64_t print_matches(std::span<const NamedRows> splits) {
    constexpr std::size_t kMaxHeldBytes = 64 << 10;
    ProgressBar bar;
    std::string lines;
    const auto flush = [&] {
      if (lines.empty()) return;
      bar.erase();
      print(std::exchange(lines, {}));
    };
    options_.progress = [&](const Progress& progress) {
      check_interrupt();
      flush();
      // JSON's last line is still open, and the bar would overwrite it.
      if (!json_ || isatty(STDOUT_FILENO) == 0) bar.show(progress);
    };
    const char* separator = "[\n  ";
    const std::uint64_t found = search(splits, phrase_, options_, [&](const Match& match) {
      lines += json_ ? std::exchange(separator, ",\n  ") + to_json(match).dump() : line_of(match, splits[0]);
      if (lines.size() > kMaxHeldBytes) flush();
    });
    flush();
    return found;
  }

  static std::string line_of(const Match& match, const NamedRows& first) {
    std::string line = fmt::format("{}row {}", match.split.empty() ? "" : match.split + " ", match.row);
    if (match.column != first.rows->columns()[0].name) line += " " + match.column;
    if (match.origin) line += fmt::format("  {}:{}", match.origin->file, match.origin->line);
    if (match.count > 1) line += fmt::format("  ({} times)", with_commas(match.count));
    return printable(line + "  " + match.context) + "\n";
  }

  std::filesystem::path path_;
  std::string phrase_;
  bool json_ = false;
  TokenizerFlags tokenizer_;
  SearchOptions options_;
};

}  // namespace

std::unique_ptr<Command> search_command() { return std::make_unique<SearchCommand>(); }

}  // namespace tokenmill::cli
