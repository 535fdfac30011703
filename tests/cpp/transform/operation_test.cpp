#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <map>

#include "scratch_folder.h"
#include "store/dataset_reader.h"
#include "store/remote/locations.h"
#include "tokenmill/build.h"
#include "transform/merge.h"
#include "transform/publish_operation.h"
#include "transform/selection.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

std::atomic<int> steps_to_fault = 0;

/// Drops the rows of more than `max_length` ids, and stores the others' lengths.
class DropLong final : public Operation {
 public:
  DropLong(const std::vector<DatasetName>& inputs, std::size_t max_length,
           RowOrder order = RowOrder::unchanged)
      : plan_{.name = "drop_long",
              .options = Json::object({{"max_length", max_length}, {"reversed", order == RowOrder::sorted}}),
              .inputs = read_members(inputs),
              .new_columns = {{{fmt::format("length{}", max_length), ColumnLayout::fixed, Dtype::int64}}},
              .order = order},
        max_length_(max_length) {
    for (const Member& input : plan_.inputs) rows_ += input.rows;
  }

  const OperationPlan& plan() const override { return plan_; }

  void choose(std::uint64_t first, std::uint64_t end, RowSink& sink) const override {
    for (std::uint64_t row = first; row < end && row != skipped; ++row) {
      const std::uint64_t length = sink.cell(row, 0).size;
      const std::string_view values[] = {bytes_of<std::uint64_t>({&length, 1})};
      length > max_length_ ? sink.drop(row, "too_long", std::to_string(length)) : sink.keep(row, values);
    }
  }

  std::uint64_t sort_key(std::uint64_t row) const override { return rows_ - 1 - row; }
  std::uint64_t sort_key_limit() const override { return rows_; }

  std::uint64_t skipped = UINT64_MAX;

 private:
  OperationPlan plan_;
  std::size_t max_length_;
  std::uint64_t rows_ = 0;
};

std::map<std::string, std::string> files_in(const fs::path& folder) {
  std::map<std::string, std::string> files;
  for (const auto& [name, bytes] : sizes_below(folder)) files[name] = read_file(folder / name);
  return files;
}

class Operations : public testing::Test {
 protected:
  /// Two datasets, each with an empty first record, and then rows of 2 to 7 ids.
  Operations() {
    const Tokenizer tokenizer = Dataset::open(TOKENMILL_SOURCE_DIR "/tests/data/format-1/text").tokenizer();
    std::string lines = "{\"text\": \"\", \"n\": 0}\n";
    for (std::string text = "a"; text.size() < 12; text += " b")
      lines += fmt::format(R"({{"text": "{}", "n": {}}})", text, text.size()) + "\n";
    for (const std::string name : {"a", "b"}) {
      BuildOptions options;
      options.output = folder_.path() / name;
      inputs_.emplace_back(options.output.native());
      options.eod = "<eod>";
      options.keep = {"n:int8"};
      build({folder_.write(name + ".jsonl", lines)}, tokenizer, options);
    }
    options_.threads = 3;
    options_.max_chunk_rows = 2;
  }

  Published run(Operation&& operation, const std::string& output) const {
    return publish_operation(Rewrite(operation, options_), output);
  }
  std::string source(const char* name) const { return folder_.path() / name; }

  /// Stops `work` at each step that changes a file, and expects a second run to finish it.
  void break_at_every_step(const std::function<void()>& work, bool kills) {
    work();
    const auto expected = files_in(out_);
    options_.checkpoint_interval = std::chrono::seconds(0);
    options_.max_chunk_rows = 4;
    int resumed = 0;
    options_.progress = [&](const RewriteProgress& progress) {
      resumed += progress.resumed_rows != 0 ? 1 : 0;
    };
    bool finished = false;
    for (int step = 0; !finished; ++step) {
      fs::remove_all(out_);
      steps_to_fault = step;
      if (!kills) {
        set_fault_hook([] { return steps_to_fault-- == 0 ? ENOSPC : 0; });
        try {
          work();
          finished = true;
        } catch (const fs::filesystem_error& error) {
          EXPECT_EQ(error.code(), std::errc::no_space_on_device);
        }
        set_fault_hook(nullptr);
      } else if (const pid_t child = fork(); child == 0) {
        set_fault_hook([] { return steps_to_fault-- == 0 ? raise(SIGKILL) : 0; });
        work();
        _exit(0);
      } else {
        int status = 0;
        waitpid(child, &status, 0);
        finished = status == 0;
      }
      work();
      ASSERT_TRUE(files_in(out_) == expected) << "step " << step;
      ASSERT_FALSE(Staging::exists_for(out_)) << "step " << step;
    }
    EXPECT_GT(resumed, 0);
  }

  ScratchFolder folder_;
  std::vector<DatasetName> inputs_;
  const std::string out_ = folder_.path() / "out";
  RewriteOptions options_;
};

TEST_F(Operations, KeepColumnsAndOriginsThroughSeveralSteps) {
  run(DropLong(inputs_, 5), source("first"));
  run(DropLong({source("first")}, 3, RowOrder::sorted), out_);
  const Dataset dataset = Dataset::open(out_);
  dataset.verify();
  ASSERT_EQ(dataset.size(), 4U);
  ASSERT_EQ(dataset.columns().size(), 4U);
  EXPECT_EQ(dataset.ids(0), Dataset::open(source("b")).ids(1));
  EXPECT_EQ(dataset.cell(0, 1).bytes(), "\3");
  EXPECT_EQ(*static_cast<const std::int64_t*>(dataset.cell(0, 3).data), 3);
  EXPECT_EQ(dataset.origin(0)->file, source("b.jsonl"));
  EXPECT_EQ(dataset.origin(0)->line, 3U);
  EXPECT_EQ(dataset.origin(3)->file, source("a.jsonl"));
  EXPECT_EQ(dataset.tokenizer().id_limit(), Dataset::open(source("a")).tokenizer().id_limit());

  const Manifest& manifest = manifest_of(dataset);
  EXPECT_EQ(manifest.records["read"], Json(14));
  EXPECT_EQ(manifest.records["dropped"], Json::object({{"empty", 2}, {"too_long", 8}}));
  EXPECT_EQ(manifest.records["tokens"], Json(dataset.tokens()));
  EXPECT_FALSE(manifest.build.contains("key")) << "a build would take it for its own output";
  ASSERT_EQ(manifest.history.size(), 2U);
  EXPECT_EQ(manifest.history[0]["rows_in"], Json(12));
  EXPECT_EQ(manifest.history[1]["dropped"], Json::object({{"too_long", 4}}));
  const std::string dropped = read_file(fs::path(out_) / kDroppedFile);
  EXPECT_EQ(std::ranges::count(dropped, '\n'), 10);
  EXPECT_TRUE(dropped.ends_with(
      fmt::format(R"({{"file": "{}", "line": 5, "reason": "too_long", "cause": "5"}})", source("b.jsonl")) +
      "\n"))
      << dropped;
}

TEST_F(Operations, GiveTheSameBytesForAnyThreadsAndAreReusedWhenUpToDate) {
  EXPECT_FALSE(run(DropLong(inputs_, 5), out_).reused);
  options_ = {.threads = 1};
  run(DropLong(inputs_, 5), source("alone"));
  EXPECT_TRUE(files_in(out_) == files_in(source("alone")));
  EXPECT_TRUE(run(DropLong(inputs_, 5), out_).reused);
  EXPECT_FALSE(run(DropLong({inputs_[1], inputs_[0]}, 5), out_).reused);
  EXPECT_FALSE(run(DropLong({inputs_[1], inputs_[0]}, 5, RowOrder::sorted), out_).reused);
}

TEST_F(Operations, NeverReplaceAnInputOrLoseARowInSilence) {
  EXPECT_THROW(run(DropLong(inputs_, 5), source("b")), DatasetError);
  DropLong careless(inputs_, 5);
  careless.skipped = 7;
  EXPECT_THROW(publish_operation(Rewrite(careless, options_), out_), std::logic_error);
  EXPECT_FALSE(fs::exists(out_));
}

TEST_F(Operations, GoOnAfterAFullDiskAtAnyStep) {
  break_at_every_step([this] { run(DropLong(inputs_, 5, RowOrder::sorted), out_); }, false);
}

TEST_F(Operations, ASortInSeveralPassesGivesTheSameBytesAndGoesOnAfterAKillAtAnyStep) {
  run(DropLong(inputs_, 7, RowOrder::sorted), source("in-memory"));
  options_.memory = 700;
  break_at_every_step([this] { run(DropLong(inputs_, 7, RowOrder::sorted), out_); }, true);
  EXPECT_TRUE(files_in(out_) == files_in(source("in-memory")));
}

TEST_F(Operations, ASelectionOfSplitsGoesOnAfterAKillAtAnyStep) {
  publish_selection(inputs_, source("splits"), {.validation_share = 0.5}, options_);
  const std::vector<DatasetName> splits{source("splits")};
  break_at_every_step([&] { publish_selection(splits, out_, {.shuffle = true}, options_); }, true);
}

TEST_F(Operations, AnAppendLeavesTheOldRowsOrTheNewOnesAfterAKillAtAnyStep) {
  const Tokenizer tokenizer = Dataset::open(source("a")).tokenizer();
  const std::string more = folder_.write("c.jsonl", R"({"text": "c"})");
  BuildOptions options;
  options.output = out_;
  options.eod = "<eod>";
  options.validation_share = 0.5;
  const auto rows = [this] {
    return Dataset::open(out_ + "/train").size() + Dataset::open(out_ + "/validation").size();
  };
  for (int step = 0, status = 1; status != 0; ++step) {
    options.append = false;
    build({source("a.jsonl")}, tokenizer, options);
    options.append = true;
    steps_to_fault = step;
    if (const pid_t child = fork(); child == 0) {
      set_fault_hook([] { return steps_to_fault-- == 0 ? raise(SIGKILL) : 0; });
      build({more}, tokenizer, options);
      _exit(0);
    } else {
      waitpid(child, &status, 0);
    }
    ASSERT_TRUE(rows() == 6 || rows() == 7) << "step " << step;
    build({source("a.jsonl"), more}, tokenizer, options).dataset.verify();
    ASSERT_EQ(rows(), 7U) << "step " << step;
  }
}

TEST_F(Operations, AMergeGoesOnAfterAKillAtAnyStep) {
  break_at_every_step([this] { publish_merge(inputs_, out_, options_); }, true);
}

TEST_F(Operations, GoOnAfterAKillDuringTheirValidationSplit) {
  break_at_every_step(
      [this] {
        DropLong operation({inputs_[0]}, 5);
        publish_operation(Rewrite(operation, options_), out_, ValidationShare{0.5, 1});
      },
      true);
}

}  // namespace
}  // namespace tokenmill
