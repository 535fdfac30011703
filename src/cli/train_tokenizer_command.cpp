#include <fmt/format.h>

#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/option_flags.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "vocabulary/tokenizer_folder.h"
#include "vocabulary/training.h"

namespace tokenmill::cli {
namespace {

class TrainTokenizerCommand final : public Command {
  Help help() const override {
    return {"train-tokenizer", "Train a BPE tokenizer, or extend one.",
            "INPUT... -o DIR --vocab-size N [--like TOKENIZER | --extend TOKENIZER]",
            "corpus/*.jsonl -o my-tokenizer --vocab-size 32768 --special-token '<|endoftext|>'",
            "By default the result is a byte-level BPE like GPT-2's. WordPiece, Unigram and SuperBPE are "
            "refused.\n"};
  }

  std::vector<Flag> flags() override {
    const auto set_size = [this](const std::string& text) { options_.vocab_size = parse_count(text, 1); };
    std::vector<Flag> flags{
        inputs_flag(inputs_),
        {"-o,--output", "DIR", "the model folder to write", store(reading_.options.output), Flag::required},
        {"--vocab-size", "N",
         "the size of the result's vocabulary, with its special tokens and, with --extend, the old ids",
         set_size, Flag::required},
        {"--like", "TOKENIZER",
         "learn a new vocabulary with this tokenizer's normalizer, pre-tokenizer, byte fallback and special "
         "tokens",
         store(like_)},
        {"--extend", "TOKENIZER", "keep all of this tokenizer's ids, and add new tokens after them",
         store(extend_)},
        {"--special-token", "TEXT", "add a special token, such as <|endoftext|>; may be repeated",
         collect(options_.special_tokens), Flag::repeated},
        {"--held-out", "INPUT",
         "text on which to measure the bytes per token; may be repeated [default: a sample of the input]",
         collect(held_out_), Flag::repeated},
        {"--no-split-at-spaces", "",
         "let tokens span words where the tokenizer of --like or --extend has no pre-tokenizer, as for Llama 2",
         turn(options_.split_at_spaces, false)},
        {"--drop-rare-words", "", "leave out the rarest words if their counts do not fit in memory",
         turn(options_.drop_rare_words, true)},
        {"--as", "text|chat", "whether the inputs are documents or conversations [default: text]",
         store(reading_.options.kind)},
    };
    for (const std::string_view name : vocabulary::kSharedOptions) {
      for (Flag& flag : reading_.flags_of(find_option(name))) flags.push_back(std::move(flag));
    }
    flags.push_back(json_flag(json_));
    flags.push_back({"--revision", "REV", "the branch, tag or commit on the hub, for --like or --extend",
                     store(loading_.revision)});
    flags.push_back({"--pattern", "NAME",
                     "the split pattern, if --like or --extend names a tiktoken file that is not a known one",
                     store(loading_.pattern)});
    return flags;
  }

  int run(const Plugins& plugins) override {
    const auto start = std::chrono::steady_clock::now();
    const vocabulary::TrainingSummary summary = train_with_progress(plugins);
    const std::filesystem::path& output = reading_.options.output;
    say("wrote", fmt::format("{} ({}) in {}", printable(output.string()), count_of(summary.vocab_size, "id"),
                             format_duration(std::chrono::steady_clock::now() - start)));
    say_record_counts(summary.records, output / kDroppedFile, "word");
    say_learned(summary);
    say_score(summary);
    if (extend_)
      say("old ids", "of each new token are in " + printable((output / vocabulary::kNewTokensFile).string()));
    say("next", fmt::format("tokenmill build INPUT -t {}{} -o DIR", shell_word(output),
                            summary.has_eos                   ? ""
                            : options_.special_tokens.empty() ? " --no-eod"
                                                              : " --eod TOKEN"));
    if (!json_) return 0;
    Json json = summary.to_json();
    json.set("output", utf8::replace_invalid(output.native()));
    print(json.dump(2) + "\n");
    return 0;
  }

  vocabulary::TrainingSummary train_with_progress(const Plugins& plugins) {
    require(!like_ || !extend_, "--like and --extend exclude each other");
    require(like_ || extend_ || (loading_.revision.empty() && loading_.pattern.empty()),
            "--revision and --pattern need --like or --extend");
    loading_.download = plugins.download;
    if (like_) options_.like = Tokenizer::load(*like_, loading_);
    if (extend_) options_.extend = Tokenizer::load(*extend_, loading_);
    reading_.finish(plugins);
    defer_interrupts();
    ProgressBar bar("words");
    vocabulary::TrainingJob job{{}, {}, options_, reading_.options, plugins.open_table, {}};
    job.reading.progress = [&](const Progress& progress) {
      check_interrupt();
      bar.show(progress);
    };
    job.learning = [&](std::uint64_t entries) {
      check_interrupt();
      bar.show_steps(entries, options_.vocab_size, "entries");
    };
    job.inputs.keeps_splits = true;
    for (const std::string& name : inputs_) job.inputs.add(name, job.reading.output);
    for (const std::string& name : held_out_) job.held_out.add(name, job.reading.output);
    return vocabulary::train_tokenizer(job);
  }

  static void say_learned(const vocabulary::TrainingSummary& summary) {
    say("learned", fmt::format("{} from {}", count_of(summary.new_merges, "merge"),
                               count_of(summary.distinct_words - summary.rare_words, "distinct word")));
    if (summary.rare_words != 0) {
      say("dropped",
          fmt::format("{} seen fewer than {} times, for lack of memory",
                      count_of(summary.rare_words, "distinct word"), with_commas(summary.min_word_count)));
    }
    if (summary.unknown_characters != 0) {
      say("note",
          count_of(summary.unknown_characters, "character") +
              " still unknown: the base drops or fuses them, so tokens for them could lengthen a text");
    }
  }

  static void say_score(const vocabulary::TrainingSummary& summary) {
    if (!summary.held_out)
      return say("held out", "nothing, as no part of the input can be set aside; name text with --held-out");
    const vocabulary::HeldOutScore& score = *summary.held_out;
    const RecordCounts& records = summary.held_out_records;
    say("held out", score.is_sample
                        ? format_bytes(score.bytes) + " of the input, from a second training that only scores"
                        : fmt::format("{}, of which {} are scored", count_of(records.kept, "document"),
                                      format_bytes(score.bytes)));
    for (const auto& [reason, dropped] : records.dropped) {
      say("dropped", fmt::format("{} {} of the held-out text, the first at {}", with_commas(dropped.count),
                                 printable(reason), printable(dropped.first)));
    }
    const std::string base =
        score.base_tokens ? fmt::format("; the base has {:.3f}", score.bytes_per(*score.base_tokens)) : "";
    say("score",
        fmt::format("{:.3f} bytes per token on held-out text{}", score.bytes_per(score.tokens), base));
  }

  std::vector<std::string> inputs_;
  std::vector<std::string> held_out_;
  std::optional<std::string> like_;
  std::optional<std::string> extend_;
  TokenizerOptions loading_;
  vocabulary::TrainingOptions options_;
  OptionFlags reading_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> train_tokenizer_command() { return std::make_unique<TrainTokenizerCommand>(); }

}  // namespace tokenmill::cli
