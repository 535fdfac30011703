#include "pipeline/scheduler.h"

#include <gtest/gtest.h>

#include <random>

#include "base/hash.h"
#include "records/compression.h"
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

std::string in_frames(std::string_view text, std::mt19937& rng) {
  std::string frames;
  Buffer<char> frame;
  for (std::size_t at = 0, size = 0; at < text.size(); at += size) {
    compress(text.substr(at, size = rng() % 9000), Compression::zstd, frame);
    frames += frame.view();
  }
  return frames;
}

TEST(Scheduler, WritesInOrderUnderAnyLimits) {
  std::mt19937 rng(1);
  const ScratchFolder folder;
  std::vector<Input> inputs;
  std::string expected;
  std::vector<std::uint64_t> expected_origins;
  std::vector<std::string> expected_digests;
  for (int file = 0; file < 60; ++file) {
    std::string lines;
    for (std::uint64_t number = 1, count = rng() % (file % 10 == 0 ? 300 : 30); number <= count; ++number) {
      const std::string line(rng() % 100 == 0  ? 70'000
                             : rng() % 10 == 0 ? 500
                                               : rng() % 20,
                             static_cast<char>('a' + rng() % 26));
      lines += line + "\n";
      expected += line;
      expected_origins.push_back(static_cast<std::uint64_t>(file) << kOriginLineBits | number);
    }
    if (file % 20 == 0) lines = in_frames(lines, rng);
    inputs.push_back({.name = folder.write(std::to_string(file), lines), .bytes = lines.size()});
    expected_digests.push_back(hash128(lines));
  }

  const CopyEncoder encoder;
  for (int round = 0; round < 40; ++round) {
    ReadOptions reading;
    reading.fields = {{"text"}};
    reading.format = InputFormat::lines;
    reading.chunk_bytes = 1 + rng() % (round % 2 == 0 ? 200 : 50'000);
    reading.large_chunk_bytes = rng() % 1000;
    reading.ahead_bytes = rng() % 100'000;
    const auto threads = static_cast<unsigned>(1 + rng() % 8);
    std::string written;
    std::vector<std::uint64_t> origins;
    std::vector<std::string> digests;
    const auto write = [&](std::size_t, EncodedChunk& chunk) {
      written += chunk.rows[0].data();
      origins.insert(origins.end(), chunk.origins.begin(), chunk.origins.end());
      if (chunk.source) digests.push_back(chunk.source->digest);
    };
    run_schedule({inputs,
                  0,
                  {},
                  reading,
                  encoder,
                  threads,
                  1 + rng() % 30'000,
                  write,
                  [] {},
                  {},
                  {},
                  rng() % 100'000});
    ASSERT_EQ(written, expected) << "round " << round;
    ASSERT_EQ(origins, expected_origins) << "round " << round;
    ASSERT_EQ(digests, expected_digests) << "round " << round;
  }
}

}  // namespace
}  // namespace tokenmill
