#include "store/append_file.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <deque>
#include <random>
#include <thread>

#include "scratch_folder.h"
#include "store/block_checksums.h"
#include "store/checksummed_file.h"

namespace tokenmill {
namespace {

TEST(ChecksummedFile, SumsItsBytesInOrderWhenLateWritesRunInAnyOrder) {
  std::mt19937 rng(1);
  const ScratchFolder folder;
  ChecksummedFile file(folder.path() / "data", folder.path(), {}, nullptr);
  std::deque<std::string> parts;
  std::string all;
  LateWrites late;
  for (int i = 0; i < 60; ++i) {
    std::string& part = parts.emplace_back(rng() % 2 == 0 ? rng() % 5000 : kSmallWrite + rng() % 9000, '\0');
    std::ranges::generate(part, std::ref(rng));
    file.append(part, rng() % 5 == 0 ? nullptr : &late);
    all += part;
    std::ranges::shuffle(late, rng);
    for (const std::size_t left = i == 59 ? 0 : rng() % 12; late.size() > left; late.pop_back())
      late.back()();
  }
  Checksums files;
  AppendFile blocks(folder.path() / "blocks");
  file.finish(files, &blocks);
  blocks.flush();

  std::vector<BlockChecksum> expected;
  for (std::size_t at = 0; at < all.size(); at += kChecksumBlockBytes)
    expected.push_back(checksum_of_block(all.substr(at, kChecksumBlockBytes)));
  EXPECT_TRUE(read_file(file.path()) == all);
  EXPECT_EQ(files.at("data").xxh128, hash128(all));
  EXPECT_EQ(read_file(blocks.path()), bytes_of<BlockChecksum>(expected));
}

TEST(AppendFile, ReportsAFaultThatOnlyAnEarlySyncMet) {
  static const std::thread::id writer = std::this_thread::get_id();
  static std::atomic<bool> has_failed = false;
  const ScratchFolder folder;
  AppendFile file(folder.path() / "data");
  set_fault_hook([] {
    if (std::this_thread::get_id() == writer) return 0;
    has_failed = true;
    has_failed.notify_all();
    return EIO;
  });
  file.append(std::string(5 << 20, 'x'));
  has_failed.wait(false);
  set_fault_hook(nullptr);
  EXPECT_THROW(file.flush(), std::filesystem::filesystem_error);
}

}  // namespace
}  // namespace tokenmill
