#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "base/text.h"
#include "base/threads.h"
#include "cli/megatron_tokenizer.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "options/option.h"
#include "pipeline/build_job.h"
#include "store/bare_pairs.h"
#include "store/dataset_reader.h"
#include "store/staging.h"
#include "tokenmill/error.h"

namespace tokenmill::cli {
namespace {

namespace fs = std::filesystem;

class PreprocessCommand final : public Command {
  Help help() const override {
    return {"megatron preprocess", "Write the files of Megatron's preprocess_data.py, from its flags.",
            "--input FILE --output-prefix PREFIX --tokenizer-type TYPE ...",
            "--input web.jsonl --output-prefix data/web --append-eod \\\n"
            "              --tokenizer-type HuggingFaceTokenizer --tokenizer-model openai-community/gpt2"};
  }

  std::vector<Flag> flags() override {
    using Text = const std::string&;
    const auto ignore = [](Text) {};
    std::vector<Flag> flags{
        {"--input", "FILE", "a file of JSON Lines, compressed or not, or a glob", store(input_),
         Flag::required},
        {"--output-prefix", "PREFIX", "write PREFIX_KEY_document.bin and .idx", store(prefix_),
         Flag::required},
        {"--json-keys", "KEY...",
         "the fields to tokenize; each holds a text or a list of sentences [default: text]", collect(keys_),
         Flag::list},
        {"--append-eod", "", "end each document that has tokens with the end-of-document id",
         turn(append_eod_, true)},
        {"--split-sentences", "",
         "split documents into sentences with NLTK's Punkt; the files then end in _sentence",
         turn(split_sentences_, true)},
        {"--keep-newlines", "", "keep the line ends between sentences", turn(keep_newlines_, true)},
        {"--lang", "NAME", "the language for --split-sentences [default: english]", store(language_)},
        {"--partitions", "P",
         "deal the documents out in turn to P pairs of files, PREFIX_0_... and so on, and then join those",
         [this](Text v) { partitions_ = parse_count(v, 1, 100'000); }},
        {"--keep-sequential-samples", "",
         "give each partition consecutive documents, which keeps their order", turn(sequential_, true)},
        {"--workers", "N", "the most threads to use [default: every core]",
         [this](Text v) {
           options_.threads =
               static_cast<unsigned>(std::min<std::uint64_t>(parse_count(v, 1), default_threads()));
         }},
        {"--bad-records", "fail|skip",
         "stop at the first malformed record, or skip them and list each in "
         "PREFIX_KEY_document.dropped.jsonl",
         [this](Text v) { find_option("bad_records").set(options_, v); }},
        {"--log-interval,--max-documents,--performance-dir,--chunk-size", "N", "", ignore},
        {"--workers-to-check", "N", "", ignore, Flag::list},
        {"--find-optimal-num-workers", "", "", ignore},
        {"--dataset-impl", "mmap", "", [](Text v) { parse_choice(v, {"mmap"}); }},
    };
    tokenizer_.add_to(flags);
    return flags;
  }

  int run(const Plugins& plugins) override {
    if (keys_.empty()) keys_ = {"text"};
    if (split_sentences_ && !plugins.load_sentence_splitter) {
      throw Error("sentences are split by NLTK", "Use the tokenmill command that pip installs.");
    }
    InputList inputs;
    inputs.add(input_, {});
    if (keys_.size() > 1 && !std::ranges::all_of(inputs.inputs, &Input::can_be_read_twice)) {
      throw std::invalid_argument("the input is read once for each of --json-keys, so it cannot be a pipe");
    }
    const MegatronTokenizer tokenizer = tokenizer_.load(plugins);
    const SentenceSplitter split =
        split_sentences_ ? plugins.load_sentence_splitter(language_, keep_newlines_) : nullptr;
    const Json settings =
        Json::object({{"sentences", split_sentences_ ? language_ : ""}, {"keep_newlines", keep_newlines_}});
    defer_interrupts();
    for (const std::string& key : keys_)
      write_key(inputs, key, *make_megatron_encoder(tokenizer, key, append_eod_, split, settings));
    return 0;
  }

  /// The pair is first built as a hidden dataset, so that a broken run can go on.
  void write_key(const InputList& inputs, const std::string& key, const Encoder& encoder) {
    const auto start = std::chrono::steady_clock::now();
    const std::string ending = fmt::format("_{}_{}", key, split_sentences_ ? "sentence" : "document");
    const fs::path prefix = prefix_ + ending;
    const Dataset dataset = build_beside(prefix, inputs, encoder);
    if (partitions_ == 1) {
      Staging(resolve_output(prefix), check_interrupt).take_turn([&] {
        move_pair(dataset.path() / kInputIds, prefix);
      });
    } else {
      write_partitions(dataset, ending);
    }
    const RecordCounts record_counts = RecordCounts::from_json(manifest_of(dataset).records);
    const fs::path dropped = fmt::format("{}.{}", prefix.string(), kDroppedFile);
    fs::remove(dropped);
    if (record_counts.bad != 0) rename_path(dataset.path() / kDroppedFile, dropped);
    fs::remove_all(dataset.path());
    say("wrote", fmt::format("{}.bin and .idx ({}) in {}", printable(prefix.string()),
                             name_of(dataset.columns()[0].dtype),
                             format_duration(std::chrono::steady_clock::now() - start)));
    say_record_counts(record_counts, dropped);
  }

  Dataset build_beside(const fs::path& prefix, const InputList& inputs, const Encoder& encoder) const {
    ProgressBar bar;
    BuildOptions options = options_;
    options.output = prefix.parent_path() / ("." + prefix.filename().string() + ".tokenmill");
    options.input_format = "jsonl";
    options.progress = [&bar](const Progress& progress) {
      check_interrupt();
      bar.show(progress);
    };
    return run_build({inputs, encoder, std::nullopt, options}).dataset;
  }

  void write_partitions(const Dataset& dataset, const std::string& ending) const {
    const std::uint64_t documents = DatasetReader(dataset).documents();
    const std::uint64_t run = (documents + partitions_ - 1) / partitions_;
    std::vector<DocumentRange> ranges;
    for (std::uint64_t i = 0; i < partitions_; ++i) {
      ranges.push_back(sequential_ ? DocumentRange{i * run, std::min(documents, (i + 1) * run)}
                                   : DocumentRange{i, documents, partitions_});
      write_pair(dataset, {&ranges.back(), 1}, fmt::format("{}_{}{}", prefix_, i, ending), check_interrupt);
    }
    write_pair(dataset, ranges, prefix_ + ending, check_interrupt);
  }

  std::string input_;
  std::string prefix_;
  std::vector<std::string> keys_;
  bool append_eod_ = false;
  bool split_sentences_ = false;
  bool keep_newlines_ = false;
  std::string language_ = "english";
  std::uint64_t partitions_ = 1;
  bool sequential_ = false;
  MegatronTokenizerFlags tokenizer_;
  BuildOptions options_;
};

}  // namespace

std::unique_ptr<Command> preprocess_command() { return std::make_unique<PreprocessCommand>(); }

}  // namespace tokenmill::cli
