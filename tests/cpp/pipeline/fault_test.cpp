#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <map>

#include "pipeline/build_job.h"
#include "records/compression.h"
#include "scratch_folder.h"
#include "store/stored_dataset.h"
#include "store/verify.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

std::atomic<int> steps_left = 0;

class Faults : public testing::Test {
 protected:
  Faults() {
    std::string lines;
    for (int i = 0; i < 12; ++i)
      lines += i == 5 ? "bad\n" : R"({"n": 1, "text": "a b)" + std::string(i, ' ') + " a\"}\n";
    Buffer<char> packed;
    compress(lines, Compression::gzip, packed);
    inputs_ = {folder_.write("in/a.jsonl", lines), folder_.write("in/b.jsonl.gz", packed.view())};
    options_.output = folder_.path() / "out";
    options_.eod = "<eod>";
    options_.keep = {"n:int8"};
    options_.bad_records = BadRecords::skip;
    options_.threads = 3;
    build();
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
    std::map<std::string, std::string> files{{"records", dataset.stored().manifest.records.dump()}};
    for (const auto& [name, checksum] : dataset.stored().manifest.parts[0].files)
      files[name] = read_file(options_.output / name);
    files.erase("sources.jsonl");
    for (const Source& source : dataset.stored().parts[0]->sources())
      files[source.name] = source.digest + std::to_string(source.records);
    return files;
  }

  /// `attempt` builds until steps_left runs out, and returns whether it got to the end.
  void break_at_every_step(const std::function<bool()>& attempt) {
    int resumed = 0;
    int steps = 0;
    for (bool finished = false; !finished; ++steps) {
      fs::remove_all(options_.output);
      fs::copy(kOldDataset, options_.output, fs::copy_options::recursive);
      const Dataset reader = Dataset::open(options_.output);
      steps_left = steps;
      finished = attempt();

      ASSERT_EQ(verify(options_.output, std::nullopt, [] {}), std::vector<std::string>{}) << "step " << steps;
      const bool published = Dataset::open(options_.output).size() != reader.size();
      const BuildResult result = build();
      ASSERT_EQ(result.reused, published) << "step " << steps;
      // Once work has been saved, no later fault may lose it.
      ASSERT_TRUE(published || result.resumed_bytes != 0 || resumed == 0) << "step " << steps;
      resumed += result.resumed_bytes != 0 ? 1 : 0;
      ASSERT_EQ(contents(), expected_) << "step " << steps;
      ASSERT_EQ(verify(options_.output, std::nullopt, [] {}), std::vector<std::string>{}) << "step " << steps;
      ASSERT_EQ(reader.ids(1), (std::vector<TokenId>{2, 1, 1, 0}));
      ASSERT_EQ(std::distance(fs::directory_iterator(folder_.path()), {}), 2) << "step " << steps;
    }
    EXPECT_GT(resumed, steps / 2);
  }

  static constexpr const char* kOldDataset = TOKENMILL_SOURCE_DIR "/tests/data/format-1/text";

  ScratchFolder folder_;
  Tokenizer tokenizer_ = Dataset::open(kOldDataset).tokenizer();
  std::vector<std::string> inputs_;
  BuildOptions options_;
  std::size_t chunk_bytes_ = 150;
  std::chrono::milliseconds checkpoint_interval_{0};
  std::map<std::string, std::string> expected_;
};

TEST_F(Faults, AFullDiskAtAnyStepLosesNothing) {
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

TEST_F(Faults, ACrashAtAnyStepLosesNothing) {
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

}  // namespace
}  // namespace tokenmill
