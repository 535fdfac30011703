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
        {"--data-path", "[WEIGHT] PREFIX...", "pairs or datasets", collect(data_path_),
         Flag::required | Flag::list},
        {"--split", "A,B,C", "rounded as in Megatron-DeepSpeed [default: 969,30,1]",
         [this](Text split) { legacy_splits(options_.split = split, 0); }},
        {"--seq-length,--encoder-seq-length", "N", "the tokens in a sample",
         [this](Text length) { options_.length = parse_count(length, 1, INT32_MAX); }, Flag::required},
        {"--seed", "N", "[default: 1234]",
         [this](Text seed) { options_.seed = static_cast<std::uint32_t>(parse_count(seed, 0, UINT32_MAX)); }},
        {"--global-batch-size", "N", "the fewest samples of a split [default: 1]",
         [this](Text size) { options_.global_batch = parse_count(size, 1, INT32_MAX); }},
        {"--data-impl", "NAME", "mmap, lazy, cached or infer; each index is read as its header says",
         [](Text name) { parse_choice(name, {"mmap", "lazy", "cached", "infer"}); }},
    };
    tokenizer_.add_to(flags);
    flags.push_back(threads_flag(threads_));
    return flags;
  }

  std::vector<std::string>* ignored_flags() override { return &ignored_; }

  std::vector<WeightedDataset> open_data() {
    options_.weighted = data_path_.size() > 1 && as_weight(data_path_[0]);
    const std::size_t words = options_.weighted ? 2 : 1;
    std::vector<WeightedDataset> data;
    for (std::size_t i = 0; i < data_path_.size(); i += words) {
      const double weight = options_.weighted ? as_weight(data_path_[i]).value_or(0) : 1;
      if (i + words > data_path_.size() || !(weight > 0) || !std::isfinite(weight)) {
        throw std::invalid_argument("--data-path: expected a weight above 0 and a prefix at " +
                                    quote(data_path_[i]));
      }
      const Dataset dataset = Dataset::open(trim(data_path_[i + words - 1]));
      data.push_back({dataset, options_.weighted ? weight : static_cast<double>(dataset.tokens())});
    }
    return data;
  }

  int run(const Plugins& plugins) override {
    if (!ignored_.empty()) say("ignored", quote_list(ignored_));
    const std::vector<WeightedDataset> data = open_data();
    const MegatronTokenizer tokenizer = tokenizer_.load(plugins);
    constexpr std::array kNames{"train.text", "valid.text", "test.text"};
    SplitFiles files;
    for (std::size_t split = kNames.size(); split-- > 0;) {
      const SplitSamples samples(data, split, options_);
      files.add(output_ / kNames[split], samples.size(), [&](const File& file) {
        ProgressBar bar;
        samples.write(tokenizer, file, threads_, [&bar](const Progress& progress) {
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
  DetokenizeOptions options_;
  MegatronTokenizerFlags tokenizer_;
  unsigned threads_ = 0;
  std::vector<std::string> ignored_;
};

}  // namespace

std::unique_ptr<Command> detokenize_command() { return std::make_unique<DetokenizeCommand>(); }

}  // namespace tokenmill::cli
