#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <tuple>

#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/split_files.h"
#include "cli/terminal.h"
#include "pipeline/decode.h"
#include "store/row_source.h"
#include "store/staging.h"

namespace tokenmill::cli {
namespace {

namespace fs = std::filesystem;

class DecodeCommand final : public Command {
  Help help() const override {
    return {"decode", "Turn a dataset back into text.", "DATASET [-t TOKENIZER] [-o PATH]",
            "data/web --rows 0:10"};
  }

  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        dataset_flag(store(path_)),
        {"-o,--output", "PATH",
         "the file to write, or for splits a folder; a name in .gz or .zst is compressed [default: standard "
         "output]",
         store(output_)},
        {"--rows", "A:B",
         "only rows A to B - 1, counted from 0; either number may be left out, and N alone is one row",
         [this](const std::string& value) {
           std::tie(options_.first_row, options_.end_row) = parse_rows(value);
         }},
        {"--split", "A,B,C",
         "write train, validation and test files into the folder -o, by shares as Megatron's, such as "
         "969,30,1",
         store(split_)},
        {"--format", "jsonl|text|fasta",
         "JSON Lines with a text field, plain text, or FASTA for proteins [default: jsonl]",
         [this](const std::string& value) {
           options_.format =
               static_cast<DecodeOptions::Format>(parse_choice(value, {"jsonl", "text", "fasta"}));
         }},
        threads_flag(options_.threads),
    };
    tokenizer_.add_to(flags, kOwnTokenizerHelp, Flag::optional);
    return flags;
  }

  int run(const Plugins& plugins) override {
    const auto start = std::chrono::steady_clock::now();
    const std::vector<NamedRows> splits = open_splits(path_);
    options_.tokenizer = tokenizer_.load(plugins);
    if (!splits[0].split.empty()) return decode_each(splits);
    const Dataset& dataset = *splits[0].rows->dataset();
    if (options_.first_row >= dataset.size() && options_.first_row != 0) {
      throw std::invalid_argument(fmt::format("--rows: there is no row {} among {}", options_.first_row,
                                              count_of(dataset.size(), "row")));
    }
    if (split_) {
      decode_splits(dataset, *split_);
    } else if (output_.empty() || output_ == "-") {
      decode(dataset, File::duplicate(STDOUT_FILENO, "standard output"));
    } else if (is_sink(output_)) {
      decode(dataset, File::open_sink(output_));
    } else {
      const std::uint64_t rows = decode_to_file(dataset);
      say("wrote", fmt::format("{} ({}) in {}", printable(output_.string()), count_of(rows, "document"),
                               format_duration(std::chrono::steady_clock::now() - start)));
    }
    return 0;
  }

  std::uint64_t decode(const Dataset& dataset, const File& out) {
    ProgressBar bar;
    const bool shares_terminal = isatty(out.descriptor()) != 0;
    options_.progress = [&](const Progress& progress) {
      check_interrupt();
      if (!shares_terminal) bar.show(progress);
    };
    return decode_rows(dataset, out, options_);
  }

  const char* extension() const {
    return std::array{".jsonl", ".txt", ".fasta"}.at(static_cast<std::size_t>(options_.format));
  }

  /// Splits never come out mixed: each gets a file, or a field that names it.
  int decode_each(std::span<const NamedRows> splits) {
    require(!split_, "--split: the dataset has splits already; name one of them");
    const bool is_stream = output_.empty() || output_ == "-" || is_sink(output_);
    if (is_stream) {
      require(options_.format == DecodeOptions::Format::jsonl,
              "this format cannot tell splits apart; name one of them, or a folder to write into (-o)");
      const File out =
          is_sink(output_) ? File::open_sink(output_) : File::duplicate(STDOUT_FILENO, "standard output");
      for (const auto& [split, rows] : splits) {
        options_.split = split;
        decode(*rows->dataset(), out);
      }
      return 0;
    }
    require(fs::is_directory(output_) || (!fs::exists(output_) && !output_.has_extension()),
            "--output: each split gets a file of its own, so name a folder, or one of the splits");
    const auto file_of = [this](const NamedRows& split) {
      return (output_ / split.split).concat(extension());
    };
    for (const NamedRows& split : splits) {
      for (const NamedRows& other : splits) check_sparing(file_of(split), *other.rows->dataset());
    }
    SplitFiles files;
    for (const NamedRows& split : splits) {
      files.add(file_of(split), split.rows->size(),
                [&](const File& file) { return count_of(decode(*split.rows->dataset(), file), "document"); });
    }
    files.publish();
    return 0;
  }

  void decode_splits(const Dataset& dataset, std::string_view split) {
    if (options_.first_row != 0 || options_.end_row != DecodeOptions().end_row) {
      throw std::invalid_argument("--split and --rows exclude each other");
    }
    if (!options_.tokenizer) options_.tokenizer = dataset.tokenizer();
    write_row_splits(output_, extension(), split, dataset,
                     [&](std::uint64_t first, std::uint64_t end, const File& file) {
                       options_.first_row = first;
                       options_.end_row = end;
                       decode(dataset, file);
                     });
  }

  std::uint64_t decode_to_file(const Dataset& dataset) {
    options_.compression = compression_by_name(output_.string());
    if (options_.compression > Compression::zstd) {
      throw std::invalid_argument(
          "--output: only .gz and .zst are written; pipe the output into that program");
    }
    check_sparing(output_, dataset);
    std::uint64_t rows = 0;
    write_whole(output_, [&](const File& file) { rows = decode(dataset, file); });
    return rows;
  }

  fs::path path_;
  fs::path output_;
  std::optional<std::string> split_;
  TokenizerFlags tokenizer_;
  DecodeOptions options_;
};

}  // namespace

std::unique_ptr<Command> decode_command() { return std::make_unique<DecodeCommand>(); }

}  // namespace tokenmill::cli
