#include "vocabulary/training.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>

#include "base/require.h"
#include "base/text.h"
#include "base/threads.h"
#include "base/utf8.h"
#include "vocabulary/learning.h"
#include "vocabulary/memory_shares.h"
#include "vocabulary/piece_counter.h"
#include "vocabulary/text_reading.h"
#include "vocabulary/tokenizer_folder.h"

namespace tokenmill::vocabulary {
namespace {

constexpr std::uint64_t kSampleBytes = std::uint64_t{1} << 20;
constexpr std::size_t kSamplePassageBytes = std::size_t{32} << 10;

class Sampling final : public TextSink {
 public:
  explicit Sampling(TextSample& sample) : sample_(sample) {}

  std::uint64_t take(std::string_view document, RecordCounts& /*counts*/,
                     const std::function<void()>& /*check_stop*/) override {
    sample_.offer(document);
    return 0;
  }

 private:
  TextSample& sample_;
};

class Counting final : public TextSink {
 public:
  /// `sample` may be null.
  Counting(const WordSplitter& splitter, PieceCounts& counts, TextSample* sample)
      : splitter_(splitter), counter_(counts), sample_(sample) {}

  std::uint64_t take(std::string_view document, RecordCounts& counts,
                     const std::function<void()>& check_stop) override {
    if (sample_ != nullptr) sample_->offer(document);
    const std::uint64_t before = counter_.total();
    counts.count("added_tokens_in_text", splitter_.for_each_piece(document, [&](const auto& pieces) {
      check_stop();
      counter_.add(pieces);
    }));
    return counter_.total() - before;
  }
  void finish() override { counter_.flush(); }

 private:
  const WordSplitter& splitter_;
  PieceCounter counter_;
  TextSample* sample_;
};

bool is_held_out_split(const Input& input) {
  constexpr std::string_view kNames[] = {"val",  "valid",   "validation", "dev",
                                         "test", "testing", "eval",       "evaluation"};
  const std::string first_word = input.split.substr(0, input.split.find_first_of("-._ 0123456789"));
  return std::ranges::count(kNames, first_word) != 0;
}

class Training {
 public:
  explicit Training(const TrainingJob& job)
      : job_(job),
        recipe_(job.options),
        splitter_(recipe_, job.options.split_at_spaces, special_tokens_of_datasets(job.inputs, job.reading)),
        memory_(job.reading.memory, recipe_),
        folder_(job.reading.output, recipe_, [&job] {
          if (job.reading.progress) job.reading.progress({});
        }) {
    inputs_.ignored_files = job.inputs.ignored_files;
    held_out_.inputs = job.held_out.inputs;
    for (const std::string& file : inputs_.ignored_files)
      summary_.passed_over.push_back(utf8::replace_invalid(file));
    for (const Input& input : job.inputs.inputs)
      (is_held_out_split(input) ? held_out_ : inputs_).inputs.emplace_back(input).split.clear();
    require(!inputs_.inputs.empty() || held_out_.inputs.empty(),
            "there is no input to learn from: validation and test splits are held out");
    const auto reads_standard_input = [](const InputList& list) {
      return std::ranges::count(list.inputs, kStandardInput, &Input::name) != 0;
    };
    require(!reads_standard_input(inputs_) || !reads_standard_input(held_out_),
            "standard input can be read only once");
  }

  TrainingSummary run() {
    TextSample sample = empty_sample();
    if (!takes_sample())
      summary_.held_out_records = read(held_out_, [&] { return std::make_unique<Sampling>(sample); });
    const Tokenizer tokenizer = learn_and_score(count_words(sample), sample);

    const ModelSpec& model = tokenizer.engine().model()->spec();
    summary_.vocab_size = tokenizer.id_limit();
    summary_.new_tokens = tokenizer.id_limit() - (recipe_.extends ? recipe_.base->id_limit() : 0);
    summary_.new_merges = model.merges.size() - recipe_.start.merges.size();
    summary_.has_eos = tokenizer.engine().eos_id().has_value();
    folder_.publish(tokenizer, summary_.to_json());
    return summary_;
  }

 private:
  bool takes_sample() const { return held_out_.inputs.empty(); }

  TextSample empty_sample() const {
    const std::uint64_t room = memory_.for_held_out_text();
    if (!takes_sample()) return {room, room / 4};
    // Where a document is one word, only whole ones serve.
    return {kSampleBytes, splitter_.spans_words() ? kSampleBytes / 4 : kSamplePassageBytes};
  }

  RecordCounts read(const InputList& inputs, FunctionRef<std::unique_ptr<TextSink>()> make_sink) {
    BuildOptions options = job_.reading;
    options.memory = memory_.for_reading();
    const auto list_dropped = [this](std::string_view lines) { folder_.list_dropped(lines); };
    return read_texts({inputs, options, job_.open_table, splitter_.tokenizer(), list_dropped}, make_sink);
  }

  WordList count_words(TextSample& sample) {
    const bool may_drop = job_.options.drop_rare_words;
    PieceCounts counts(memory_.for_counts(),
                       may_drop ? std::optional(folder_.scratch() / "counts") : std::nullopt);
    summary_.records = read(inputs_, [&] {
      return std::make_unique<Counting>(splitter_, counts, takes_sample() ? &sample : nullptr);
    });
    if (takes_sample()) {
      sample.drop_cut_words(splitter_);
      sample.keep_small_share(summary_.records.text_bytes);
    }
    release_free_memory();
    room_for_words_ = memory_.for_words(counts.memory());
    WordList list(counts, splitter_, room_for_words_, may_drop, [this] { report(0); });
    summary_.distinct_words = list.distinct;
    summary_.rare_words = list.dropped;
    summary_.min_word_count = list.min_count;
    return list;
  }

  // The result must learn from all the text to be the reference's. So a sample is scored by a twin that has
  // not seen it, on a second thread if there is room for both.
  Tokenizer learn_and_score(const WordList& list, const TextSample& sample) {
    release_free_memory();
    const bool needs_twin = takes_sample() && sample.bytes() != 0;
    const unsigned threads = job_.reading.threads != 0 ? job_.reading.threads : default_threads();
    const bool is_parallel = threads > 1 && 2 * list.memory + memory_.for_vocabulary() <= room_for_words_;
    std::atomic<bool> stopped = false;
    const auto score_twin = [&] {
      const auto poll = [&](std::uint64_t entries) {
        if (stopped) throw Error("stopped");
        if (!is_parallel) report(entries);
      };
      Learned twin = learn(recipe_, list.without(sample, splitter_), splitter_.gives_bytes(), poll);
      return sample.tokens(recipe_.finish(std::move(twin.model)));
    };
    std::future<std::uint64_t> twin_tokens;
    if (needs_twin)
      twin_tokens = std::async(is_parallel ? std::launch::async : std::launch::deferred, score_twin);
    try {
      Learned learned =
          learn(recipe_, list.words, splitter_.gives_bytes(), [this](std::uint64_t done) { report(done); });
      check_size(learned.model.vocabulary.id_limit());
      summary_.unknown_characters = learned.unknown_characters;
      Tokenizer tokenizer = recipe_.finish(std::move(learned.model));
      if (sample.bytes() == 0) return tokenizer;
      while (needs_twin && twin_tokens.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout)
        report(recipe_.vocab_size);
      summary_.held_out = {needs_twin, sample.bytes(),
                           needs_twin ? twin_tokens.get() : sample.tokens(tokenizer)};
      if (recipe_.base) summary_.held_out->base_tokens = sample.tokens(*recipe_.base);
      return tokenizer;
    } catch (...) {
      stopped = true;
      throw;
    }
  }

  void check_size(std::uint64_t reached) const {
    require(
        reached <= recipe_.vocab_size,
        fmt::format("‹--vocab-size› must be at least {}, for the text's characters and the special tokens",
                    with_commas(reached)));
    if (reached == recipe_.vocab_size) return;
    const std::vector<Input>& inputs = inputs_.inputs;
    throw DataError(
        inputs[0].name + (inputs.size() == 1 ? "" : " and the other inputs"), 0,
        fmt::format("too little text for {} entries: no pair is left to merge at {}",
                    with_commas(recipe_.vocab_size), with_commas(reached)),
        fmt::format("{}, or lower ‹--vocab-size› to {}.",
                    summary_.rare_words == 0 ? "Add text" : "Rare words were left out: raise ‹--memory›",
                    reached));
  }

  void report(std::uint64_t entries) const {
    if (job_.learning) job_.learning(std::min(entries, recipe_.vocab_size));
  }

  const TrainingJob& job_;
  Recipe recipe_;
  WordSplitter splitter_;
  MemoryShares memory_;
  TokenizerFolder folder_;
  InputList inputs_;
  InputList held_out_;
  std::uint64_t room_for_words_ = 0;
  TrainingSummary summary_;
};

}  // namespace

Json TrainingSummary::to_json() const {
  Json score;
  if (held_out) {
    const std::optional<std::uint64_t>& base = held_out->base_tokens;
    score = Json::object({{"is_sample", held_out->is_sample},
                          {"bytes", held_out->bytes},
                          {"tokens", held_out->tokens},
                          {"bytes_per_token", held_out->bytes_per(held_out->tokens)},
                          {"base_tokens", base ? Json(*base) : Json()},
                          {"base_bytes_per_token", base ? Json(held_out->bytes_per(*base)) : Json()}});
  }
  const auto without_tokens = [](const RecordCounts& counts) {
    Json json = counts.to_json();
    json.erase("tokens");
    return json;
  };
  return Json::object(
      {{"vocab_size", vocab_size},
       {"new_tokens", new_tokens},
       {"new_merges", new_merges},
       {"words", records.tokens},
       {"distinct_words", distinct_words},
       {"rare_words", rare_words},
       {"min_word_count", min_word_count},
       {"unknown_characters", unknown_characters},
       {"records", without_tokens(records)},
       {"passed_over", Json::Array(passed_over.begin(), passed_over.end())},
       {"held_out_records", held_out_records.read() != 0 ? without_tokens(held_out_records) : Json()},
       {"held_out", score}});
}

TrainingSummary train_tokenizer(const TrainingJob& job) { return Training(job).run(); }

}  // namespace tokenmill::vocabulary
