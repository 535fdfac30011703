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
#include "store/metadata.h"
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
    return {"inspect", "Show a dataset's statistics, and warn of common mistakes.",
            "DATASET [--row N] [--html FILE]", "data/web --html web.html"};
  }

  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        dataset_flag(store(path_)),
        {"--row", "N",
         "show one row instead, with its tokens and the file and line that it came from; rows count from 0",
         [this](const std::string& value) { row_ = parse_count(value); }},
        {"--html", "FILE", "also write a report with plots and sample rows", store(html_)},
        {"--column", "NAME", "the column of token ids to look at [default: the first]", store(column_)},
        json_flag(json_),
        threads_flag(options_.threads),
    };
    tokenizer_.add_to(flags, kOwnTokenizerHelp, Flag::optional);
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
    if (json_) return print(to_json(view).dump() + "\n");
    print(to_text(view, wants_colour()));
    const Manifest& manifest = manifest_of(inspected.dataset);
    for (std::size_t i = 0; i < manifest.roles.size() && column_.empty(); ++i) {
      if (!is_second_side(manifest.roles[i])) continue;
      const std::string& name = manifest.columns[i].name;
      RowView other(InspectedColumn(inspected.dataset, inspected.tokenizer, name), *row_);
      std::erase_if(other.facts, [](const Fact& fact) { return fact.first != "tokens"; });
      other.facts.insert(other.facts.begin(), {"column", printable(name)});
      print("\n" + to_text(other, wants_colour()));
    }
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
