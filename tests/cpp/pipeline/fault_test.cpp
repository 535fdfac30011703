#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <map>

#include "pipeline/build_job.h"
#include "records/compression.h"
#include "scratch_folder.h"
#include "store/metadata.h"
#include "store/verify.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

std::atomic<int> steps_left = 0;

const fs::path kSamples = TOKENMILL_SOURCE_DIR "/tests/data/format-1";

struct EncoderCase {
  const char* name;
  /// Also names the sample dataset that lends its tokenizer.
  const char* kind;
  const char* ending;
  /// A record, whose {} becomes a text of varying length; and one that is refused.
  const char* record;
  const char* bad_record;
  void (*choose_options)(BuildOptions&);
  std::uint64_t rows_per_record = 1;
};

void PrintTo(const EncoderCase& one, std::ostream* out) { *out << one.name; }

const EncoderCase kText{
    "text", "text", ".jsonl", R"({{"n": 1, "text": "a b {} a"}})", "bad", [](BuildOptions& options) {
      options.eod = "<eod>";
      options.keep = {"n:int8"};
    }};

const EncoderCase kChat{
    "chat",
    "chat",
    ".jsonl",
    R"({{"history": [["a", "b"]], "query": "a {}", "response": "b a"}})",
    R"({"messages": 5})",
    [](BuildOptions& options) { options.chat.row_per_answer = options.chat.loss_scale = true; },
    2};

// The hook gives a token for each byte of the file.
const EncoderCase kMedia{"media",
                         "chat",
                         ".jsonl",
                         R"({{"query": "a {}", "response": "b", "image": "a.png"}})",
                         R"({"query": "a", "response": "b", "image": "gone.png"})",
                         [](BuildOptions& options) {
                           options.chat.chat_template = "minicpmv2_6";
                           options.chat.media_dir = options.output.parent_path() / "in";
                           options.media_hook = [](const auto&, const auto& files, std::size_t) {
                             return MediaExpansion{
                                 "", std::vector<TokenId>(fs::file_size(files[0].path), 1), {}};
                           };
                         }};

// Its column "idx" counts the rows, so it shows where a restart has lost count.
const EncoderCase kPrompt{"prompt",
                          "prompt",
                          ".jsonl",
                          R"({{"label": 1, "text": "a b {}"}})",
                          R"({"label": "?", "text": "a"})",
                          [](BuildOptions& options) { options.prompt.format = "{text} [T] [P]"; }};

const EncoderCase kProtein{"protein",  "protein",
                           ".fasta",   ">one of many proteins\nLAg\nG{}",
                           ">odd\nLZ", [](BuildOptions& options) { options.protein = {true, true, {}}; }};

class Faults : public testing::Test {
 protected:
  explicit Faults(const EncoderCase& one = kText)
      : tokenizer_(Dataset::open(kSamples / one.kind).tokenizer()) {
    std::string lines;
    for (int i = 0; i < 12; ++i)
      lines += (i == 5 ? one.bad_record : fmt::format(fmt::runtime(one.record), std::string(i, 'A'))) + "\n";
    Buffer<char> packed;
    compress(lines, Compression::gzip, packed);
    inputs_ = {folder_.write(fmt::format("in/a{}", one.ending), lines),
               folder_.write(fmt::format("in/b{}.gz", one.ending), packed.view())};
    folder_.write("in/a.png", "123");
    // Steps grow with columns and checkpoints. To stay quick, only text has many checkpoints.
    const bool is_text = one.kind == std::string_view("text");
    chunk_bytes_ = is_text ? lines.size() / 3 : lines.size() * 2 / 3;
    if (!is_text) inputs_.pop_back();
    options_.output = folder_.path() / "out";
    options_.kind = one.kind;
    options_.bad_records = BadRecords::skip;
    options_.max_bad_share = 0.1;
    options_.threads = 3;
    one.choose_options(options_);
    EXPECT_EQ(build().dataset.size(), 11 * inputs_.size() * one.rows_per_record);
    expected_ = contents();
  }

  BuildResult build() const {
    const auto encoder = make_encoder(tokenizer_, options_);
    BuildJob job{{}, *encoder, tokenizer_, options_, {}, chunk_bytes_, checkpoint_interval_};
    for (const std::string& input : inputs_) job.inputs.add(input, {});
    return run_build(job);
  }

  /// All that must not depend on restarts.
  std::map<std::string, std::string> contents() const {
    const Dataset dataset = Dataset::open(options_.output);
    std::map<std::string, std::string> files{{"records", manifest_of(dataset).records.dump()}};
    for (const auto& [name, checksum] : manifest_of(dataset).parts[0].files)
      files[name] = read_file(options_.output / name);
    files.erase("sources.jsonl");
    for_each_source(dataset, [&](const Source& source) {
      files[source.name] = source.digest + std::to_string(source.records);
    });
    return files;
  }

  std::ptrdiff_t count_manifests() const {
    return std::ranges::count_if(fs::recursive_directory_iterator(folder_.path()),
                                 [](const auto& entry) { return entry.path().filename() == kManifestFile; });
  }

  /// `attempt` builds until steps_left runs out, and returns whether it got to the end.
  void break_at_every_step(const std::function<bool()>& attempt) {
    int resumed = 0;
    int steps = 0;
    for (bool finished = false; !finished; ++steps) {
      fs::remove_all(options_.output);
      fs::copy(kSamples / "text", options_.output, fs::copy_options::recursive);
      const Dataset reader = Dataset::open(options_.output);
      steps_left = steps;
      finished = attempt();

      ASSERT_EQ(verify(options_.output, std::nullopt, [] {}), std::vector<std::string>{}) << "step " << steps;
      const bool published = Dataset::open(options_.output).size() != reader.size();
      // A whole dataset with media is never trusted, not even in the moment before it is published.
      const bool is_redone = options_.media_hook && count_manifests() == 2;
      const BuildResult result = build();
      ASSERT_EQ(result.reused, published && !options_.media_hook) << "step " << steps;
      // Once work has been saved, no later fault may lose it.
      ASSERT_TRUE(published || is_redone || result.resumed_bytes != 0 || resumed == 0) << "step " << steps;
      resumed += result.resumed_bytes != 0 ? 1 : 0;
      ASSERT_EQ(contents(), expected_) << "step " << steps;
      ASSERT_EQ(verify(options_.output, std::nullopt, [] {}), std::vector<std::string>{}) << "step " << steps;
      ASSERT_EQ(reader.ids(1), (std::vector<TokenId>{2, 1, 1, 0}));
      ASSERT_EQ(std::distance(fs::directory_iterator(folder_.path()), {}), 2) << "step " << steps;
    }
    EXPECT_GT(resumed, steps / (inputs_.size() == 1 ? 3 : 2));
  }

  ScratchFolder folder_;
  Tokenizer tokenizer_;
  std::vector<std::string> inputs_;
  BuildOptions options_;
  std::size_t chunk_bytes_ = 0;
  std::chrono::milliseconds checkpoint_interval_{0};
  std::map<std::string, std::string> expected_;
};

class EncoderFaults : public Faults, public testing::WithParamInterface<EncoderCase> {
 protected:
  EncoderFaults() : Faults(GetParam()) {}
};

INSTANTIATE_TEST_SUITE_P(Each, EncoderFaults, testing::Values(kText, kChat, kMedia, kPrompt, kProtein),
                         testing::PrintToStringParamName());

TEST_P(EncoderFaults, AFullDiskAtAnyStepLosesNothing) {
  break_at_every_step([this] {
    set_fault_hook([] { return steps_left-- == 0 ? ENOSPC : 0; });
    bool failed = false;
    try {
      build();
    } catch (const fs::filesystem_error& error) {
      failed = error.code() == std::errc::no_space_on_device;
    }
    set_fault_hook(nullptr);
    EXPECT_EQ(failed, steps_left < 0) << "a fault must never pass in silence";
    return !failed;
  });
}

// Large chunks are written after their turn, so a checkpoint can fall due while an earlier write is failing.
TEST_F(Faults, NoCheckpointVouchesForALateWriteThatFailed) {
  std::string line = R"({"n": 1, "text": ")";
  while (line.size() < 40'000) line += "a b ";
  std::string lines;
  for (int i = 0; i < 16; ++i) lines += line + std::string(i, 'a') + "\"}\n";
  inputs_ = {folder_.write("in/large.jsonl", lines)};
  chunk_bytes_ = 50'000;
  checkpoint_interval_ = std::chrono::milliseconds(1);
  build();
  expected_ = contents();
  for (int steps = 0; steps < 40; ++steps) {
    fs::remove_all(options_.output);
    steps_left = steps;
    set_fault_hook([] { return steps_left-- == 0 ? (usleep(5000), ENOSPC) : 0; });
    try {
      build();
      EXPECT_GE(steps_left, 0);
    } catch (const fs::filesystem_error&) {
      EXPECT_LT(steps_left, 0);
    }
    set_fault_hook(nullptr);
    build();
    ASSERT_TRUE(contents() == expected_) << "step " << steps;
  }
}

TEST_P(EncoderFaults, ACrashAtAnyStepLosesNothing) {
  break_at_every_step([this] {
    const pid_t child = fork();
    if (child == 0) {
      set_fault_hook([] { return steps_left-- == 0 ? raise(SIGKILL) : 0; });
      build();
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return status == 0;
  });
}

TEST_F(Faults, AStopOrAFullDiskDuringTheValidationSplitKeepsTheTokenizedRows) {
  static fs::path whole;
  whole = folder_.path() / ".out.tokenmill-new/whole";
  options_.validation_share = 0.3;
  build();
  const std::string expected = read_file(options_.output / "validation/input_ids.bin");
  const auto expect_no_work_lost = [&] {
    EXPECT_EQ(build().resumed_bytes, fs::file_size(inputs_[0]) + fs::file_size(inputs_[1]));
    EXPECT_EQ(read_file(options_.output / "validation/input_ids.bin"), expected);
    EXPECT_FALSE(fs::exists(whole));
  };

  fs::remove_all(options_.output);
  options_.progress = [](const Progress& /*progress*/) {
    if (fs::exists(whole)) throw std::runtime_error("stop");
  };
  EXPECT_THROW(build(), std::runtime_error);
  options_.progress = nullptr;
  expect_no_work_lost();

  fs::remove_all(options_.output);
  set_fault_hook([] { return fs::exists(whole.parent_path() / "train") ? ENOSPC : 0; });
  EXPECT_THROW(build(), fs::filesystem_error);
  set_fault_hook(nullptr);
  expect_no_work_lost();
}

class MediaFaults : public Faults {
 protected:
  MediaFaults() : Faults(kMedia) {
    inputs_.push_back(folder_.write("in/c.jsonl", R"({"query": "a", "response": "b", "image": "c.png"})"));
    folder_.write("in/c.png", "1");
  }

  /// Stops a build at its last record, makes a change, and builds to the end. Returns whether work was kept.
  bool goes_on_after(const std::function<void()>& change) {
    const MediaHook hook = options_.media_hook;
    options_.media_hook = [&](const auto& type, const auto& files, std::size_t index) {
      if (files[0].path.filename() == "c.png") throw std::runtime_error("stop");
      return hook(type, files, index);
    };
    EXPECT_THROW(build(), std::runtime_error);
    options_.media_hook = hook;
    change();
    const bool went_on = build().resumed_bytes != 0;
    const auto restarted = contents();
    fs::remove_all(options_.output);
    build();
    EXPECT_TRUE(restarted == contents());
    return went_on;
  }
};

TEST_F(MediaFaults, ARestartKeepsNoRowOfAFileThatHasChanged) {
  EXPECT_TRUE(goes_on_after([] {}));
  EXPECT_TRUE(goes_on_after([this] { folder_.write("in/c.png", "not reached yet"); }));
  EXPECT_FALSE(goes_on_after([this] { folder_.write("in/a.png", "12345"); }));
  EXPECT_FALSE(goes_on_after([this] { folder_.write("in/gone.png", "found again"); }));
  EXPECT_FALSE(goes_on_after([this] { fs::remove(folder_.path() / "in/gone.png"); }));
}

}  // namespace
}  // namespace tokenmill
