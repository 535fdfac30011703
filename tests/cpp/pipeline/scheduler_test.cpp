#include "pipeline/scheduler.h"

#include <gtest/gtest.h>

#include <random>

#include "scratch_folder.h"

namespace tokenmill {
namespace {

/// Stores each record's text as it is.
class CopyEncoder final : public Encoder {
  const Schema& schema() const override { return schema_; }
  std::string_view encode(const Record& record, const EncoderOutput& output) const override {
    output.columns[0].append_bytes(record.values[0].text);
    output.columns[0].end_row();
    return kKept;
  }

  Schema schema_{{{"text"}}, {{"bytes"}}, {}, {}};
};

TEST(Scheduler, WritesInOrderUnderAnyLimits) {
  std::mt19937 rng(1);
  const ScratchFolder folder;
  std::vector<Input> inputs;
  std::string expected;
  for (int file = 0; file < 60; ++file) {
    std::string lines;
    for (auto count = rng() % 30; count > 0; --count) {
      const std::string line(rng() % 10 == 0 ? 500 : rng() % 20, static_cast<char>('a' + rng() % 26));
      lines += line + "\n";
      expected += line;
    }
    inputs.push_back({folder.write(std::to_string(file), lines)});
  }

  const CopyEncoder encoder;
  for (int round = 0; round < 40; ++round) {
    ReadOptions reading;
    reading.fields = {{"text"}};
    reading.format = InputFormat::lines;
    reading.chunk_bytes = 1 + rng() % 200;
    reading.large_chunk_bytes = rng() % 1000;
    const auto threads = static_cast<unsigned>(1 + rng() % 8);
    std::string written;
    run_schedule({inputs,
                  0,
                  {},
                  reading,
                  encoder,
                  threads,
                  1 + rng() % 30'000,
                  [&](std::size_t, EncodedChunk& chunk) { written += chunk.rows[0].data(); },
                  [] {}});
    ASSERT_EQ(written, expected) << "round " << round;
  }
}

}  // namespace
}  // namespace tokenmill
