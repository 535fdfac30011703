#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/printable.h"
#include "base/text.h"
#include "cli/megatron_tokenizer.h"
#include "cli/split_files.h"
#include "cli/terminal.h"
#include "sampling/megatron/detokenize.h"

namespace tokenmill::cli {
namespace {

std::optional<double> as_weight(std::string_view word) {
  double weight = 0;
  word = trim(word);
  const auto [end, error] = std::from_chars(word.begin(), word.end(), weight);
  return error == std::errc() && end == word.end() ? std::optional(weight) : std::nullopt;
}

/// `folder` is put before each prefix.
SplitData open_blend(std::string_view flag, std::span<const std::string> words, const std::string& folder) {
  SplitData data{{}, words.size() > 1 && as_weight(words[0])};
  const std::size_t step = data.weighted ? 2 : 1;
  for (std::size_t i = 0; i < words.size(); i += step) {
    const double weight = data.weighted ? as_weight(words[i]).value_or(0) : 1;
    if (i + step > words.size() || !(weight > 0) || !std::isfinite(weight)) {
      throw std::invalid_argument(
          fmt::format("{}: expected a weight above 0 and a prefix at {}", flag, quote(words[i])));
    }
    const Dataset dataset = Dataset::open(folder + std::string(trim(words[i + step - 1])));
    data.datasets.push_back({dataset, data.weighted ? weight : static_cast<double>(dataset.tokens())});
  }
  return data;
}

class DetokenizeCommand final : public Command {
  Help help() const override {
    return {
        "megatron detokenize", "Write the splits' samples as text, as Megatron-DeepSpeed's detok.py does.",
        "--data-path PREFIX --seq-length N --tokenizer-type TYPE --detokenizer_output DIR",
        "--data-path data/web/input_ids --seq-length 2048 --tokenizer-type GPT2BPETokenizer "
        "--vocab-file vocab.json --merge-file merges.txt --detokenizer_output text",
        "This order does not give the documents back. They are shuffled and cut into samples, which are\n"
        "shuffled again and written with nothing between them. The tokens after the last whole sample are\n"
        "lost, a character that is cut in two becomes U+FFFD, and a split below one global batch is\n"
        "repeated. `tokenmill decode --split` loses nothing. Other training flags are ignored.\n"};
  }

  std::vector<Flag> flags() override {
    using Text = const std::string&;
    std::vector<Flag> flags{
        {"--detokenizer_output", "DIR", "the folder for train.text, valid.text and test.text", store(output_),
         Flag::required},
        {"--data-path", "[WEIGHT] PREFIX...", "Megatron pairs or datasets, with weights for a blend",
         collect(data_path_), Flag::list},
        {"--train-data-path", "[WEIGHT] PREFIX...", "the training data, in place of --data-path and --split",
         collect(split_paths_[0]), Flag::list},
        {"--valid-data-path", "[WEIGHT] PREFIX...",
         "the validation data, in place of --data-path and --split", collect(split_paths_[1]), Flag::list},
        {"--test-data-path", "[WEIGHT] PREFIX...", "the test data, in place of --data-path and --split",
         collect(split_paths_[2]), Flag::list},
        {"--aml-data-download-path", "DIR", "", store(data_folder_)},
        {"--split", "A,B,C",
         "the shares of train, validation and test, rounded as in Megatron-DeepSpeed [default: 969,30,1]",
         [this](Text split) { legacy_splits(split_ = split, 0); }},
        {"--seq-length,--encoder-seq-length", "N", "the sequence length of a sample",
         [this](Text length) { options_.length = parse_count(length, 1, INT32_MAX); }, Flag::required},
        {"--seed", "N", "the seed of Megatron's shuffle [default: 1234]",
         [this](Text seed) { options_.seed = static_cast<std::uint32_t>(parse_count(seed, 0, UINT32_MAX)); }},
        {"--global-batch-size", "N",
         "a split is repeated until it has this many samples [default: the micro batch size]",
         [this](Text size) { global_batch_ = parse_count(size, 1, INT32_MAX); }},
        {"--micro-batch-size", "N", "stands in for a missing --global-batch-size [default: 1]",
         [this](Text size) { micro_batch_ = parse_count(size, 1, INT32_MAX); }},
        {"--data-impl", "NAME", "mmap, lazy, cached or infer; each index is read as its header says",
         [](Text name) { parse_choice(name, {"mmap", "lazy", "cached", "infer"}); }},
    };
    tokenizer_.add_to(flags);
    flags.push_back(threads_flag(threads_));
    return flags;
  }

  std::vector<std::string>* ignored_flags() override { return &ignored_; }

  /// As in detok.py, --data-path goes before the splits' own paths.
  std::array<SplitData, 3> open_splits() {
    constexpr std::array kFlags{"--train-data-path", "--valid-data-path", "--test-data-path"};
    if (data_path_.empty() && std::ranges::all_of(split_paths_, &std::vector<std::string>::empty))
      throw std::invalid_argument("--data-path or --train-data-path is required");
    const SplitData shared =
        open_blend("--data-path", data_path_, data_folder_.empty() ? "" : data_folder_ + "/");
    std::array<SplitData, 3> splits;
    for (std::size_t i = 0; i < splits.size(); ++i) {
      splits[i] = data_path_.empty() ? open_blend(kFlags[i], split_paths_[i], "")
                                     : SplitData{shared.datasets, shared.weighted, split_, i};
      if (!data_path_.empty() && !split_paths_[i].empty()) ignored_.emplace_back(kFlags[i]);
    }
    return splits;
  }

  int run(const Plugins& plugins) override {
    const std::array<SplitData, 3> splits = open_splits();
    if (!ignored_.empty()) say("ignored", quote_list(ignored_));
    options_.global_batch = global_batch_.value_or(micro_batch_);
    SampleDecoder decoder{tokenizer_.load(plugins), std::nullopt};
    if (const std::string file = tokenizer_.sentencepiece_file(); !file.empty())
      decoder.pieces.emplace(read_file(file));
    constexpr std::array kNames{"train.text", "valid.text", "test.text"};
    SplitFiles files;
    for (std::size_t split = kNames.size(); split-- > 0;) {
      const SplitSamples samples(splits[split], options_);
      files.add(output_ / kNames[split], samples.size(), [&](const File& file) {
        ProgressBar bar;
        samples.write(decoder, file, threads_, [&bar](const Progress& progress) {
          check_interrupt();
          bar.show(progress);
        });
        return fmt::format("{}, {} for the split's {}", count_of(samples.size(), "sample"),
                           count_of(samples.size() * options_.length, "token"),
                           with_commas(samples.tokens()));
      });
    }
    files.publish();
    return 0;
  }

  std::filesystem::path output_;
  std::vector<std::string> data_path_;
  std::array<std::vector<std::string>, 3> split_paths_;
  std::string data_folder_;
  std::string split_ = "969,30,1";
  std::optional<std::uint64_t> global_batch_;
  std::uint64_t micro_batch_ = 1;
  DetokenizeOptions options_;
  MegatronTokenizerFlags tokenizer_;
  unsigned threads_ = 0;
  std::vector<std::string> ignored_;
};

}  // namespace

std::unique_ptr<Command> detokenize_command() { return std::make_unique<DetokenizeCommand>(); }

}  // namespace tokenmill::cli
