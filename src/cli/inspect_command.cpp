#include <fmt/format.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/file.h"
#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/command.h"
#include "cli/split_files.h"
#include "cli/terminal.h"
#include "report/html.h"
#include "report/row_view.h"
#include "store/outputs.h"
#include "store/row_source.h"

namespace tokenmill::cli {
namespace {

bool wants_colour() {
  if (!environment_variable("NO_COLOR").empty()) return false;
  return !environment_variable("FORCE_COLOR").empty() ||
         (isatty(STDOUT_FILENO) != 0 && environment_variable("TERM") != "dumb");
}

class InspectCommand final : public Command {
  Help help() const override {
    return {"inspect", "Show what is in a dataset, and warn of the usual faults.",
            "DATASET [--row N] [--html FILE]", "data/web --html web.html"};
  }

  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        {"dataset", "DATASET", "a dataset's folder, a folder of splits, or the prefix of a .bin/.idx pair",
         store(path_), Flag::required},
        {"--row", "N", "show this row's origin and tokens instead; rows count from 0",
         [this](const std::string& value) { row_ = parse_count(value); }},
        {"--html", "FILE", "also write a page with plots and sample rows", store(html_)},
        {"--column", "NAME", "the column of ids to look at [default: the first]", store(column_)},
        json_flag(json_),
        threads_flag(options_.threads),
    };
    tokenizer_.add_to(flags, "gives a pair's ids their text [default: the one that the dataset carries]",
                      Flag::optional);
    return flags;
  }

  int run(const Plugins& plugins) override {
    if (row_ && !html_.empty()) throw std::invalid_argument("--row and --html exclude each other");
    const std::vector<NamedRows> splits = open_splits(path_);
    const std::optional<Tokenizer> tokenizer = tokenizer_.load(plugins);
    require(!row_ || splits.size() == 1,
            "--row: each split numbers its own rows, so name one, as in DIR/train");
    for (const auto& [split, rows] : splits) {
      if (!html_.empty()) check_sparing(page_of(split), *rows->dataset());
    }
    bool lacks_tokenizer = false;
    for (const auto& [split, rows] : splits) {
      const InspectedColumn inspected(*rows->dataset(), tokenizer, column_);
      if (split != splits[0].split && !json_) print("\n");
      row_ ? show_row(inspected) : show_dataset(inspected, split);
      lacks_tokenizer |= !inspected.tokenizer;
    }
    if (!of_splits_.is_null()) print(Json::object({{"splits", of_splits_}}).dump(2) + "\n");
    if (lacks_tokenizer && !json_)
      say("note", "name the tokenizer with -t to see text, and for surer warnings");
    return 0;
  }

  std::filesystem::path page_of(const std::string& split) const {
    if (split.empty() || is_sink(html_)) return html_;
    return html_.parent_path() / (html_.stem().native() + "-" + split + html_.extension().native());
  }

  void show_row(const InspectedColumn& inspected) const {
    if (*row_ >= inspected.dataset.size()) {
      throw std::invalid_argument(fmt::format("--row: there is no row {} among {}", *row_,
                                              count_of(inspected.dataset.size(), "row")));
    }
    const RowView view(inspected, *row_);
    print(json_ ? to_json(view).dump() + "\n" : to_text(view, wants_colour()));
  }

  Inspection inspect(const InspectedColumn& inspected) {
    ProgressBar bar;
    const std::uint64_t width = size_of(inspected.dataset.columns()[inspected.column].dtype);
    options_.progress = [&](std::uint64_t tokens) {
      bar.show(
          {.bytes = tokens * width, .total_bytes = inspected.dataset.tokens() * width, .tokens = tokens});
    };
    return {inspected, options_};
  }

  void show_dataset(const InspectedColumn& inspected, const std::string& split) {
    const auto report = [&] {
      Inspection inspection = inspect(inspected);
      if (json_ && !split.empty()) {
        of_splits_.set(utf8::replace_invalid(split), to_json(inspection));
      } else {
        print(json_ ? to_json(inspection).dump(2) + "\n" : to_text(inspection));
      }
      return inspection;
    };
    if (html_.empty()) return void(report());
    write_whole(page_of(split), [&](const File& file) { file.write(html_page(report())); });
    say("wrote", printable(page_of(split).string()));
  }

  std::filesystem::path path_;
  std::filesystem::path html_;
  std::optional<std::uint64_t> row_;
  std::string column_;
  bool json_ = false;
  TokenizerFlags tokenizer_;
  ScanOptions options_;
  Json of_splits_;
};

}  // namespace

std::unique_ptr<Command> inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace tokenmill::cli
