#include "store/staging.h"

#include <gtest/gtest.h>

#include <cerrno>

#include "scratch_folder.h"
#include "store/replace.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

int steps_left = 0;

std::string published_manifest(const fs::path& output) {
  return read_file(open_published(output).value().path() / "manifest.json");
}

TEST(ReplaceInTwoSteps, LeavesADatasetToReadWhereverItStops) {
  bool finished = false;
  for (int steps = 0; !finished; ++steps) {
    const ScratchFolder folder;
    const fs::path output = folder.write("out/manifest.json", "old").parent_path();
    const fs::path staged = folder.write("staged/manifest.json", "new").parent_path();
    steps_left = steps;
    set_fault_hook([] { return steps_left-- > 0 ? 0 : EIO; });
    try {
      replace_in_two_steps(staged, output);
      finished = true;
    } catch (const fs::filesystem_error&) {
      ASSERT_LT(steps, 10);
    }
    set_fault_hook(nullptr);

    const std::string expected = steps < 2 ? "old" : "new";
    EXPECT_EQ(published_manifest(output), expected) << steps;
    const Staging next(output, {});
    EXPECT_EQ(read_file(output / "manifest.json"), expected) << steps;
    EXPECT_FALSE(fs::exists(folder.path() / ".out.tokenmill-old"));
  }
}

std::string manifest_listing(const std::string& file) {
  return R"({"format": "tokenmill", "version": 1, "files": {")" + file + R"(": {}, "both": {}}})";
}

TEST(ReplaceContents, LeavesAWholeDatasetToReadWhereverItStops) {
  bool finished = false;
  for (int steps = 0; !finished; ++steps) {
    const ScratchFolder folder;
    for (const std::string version : {"old", "new"}) {
      folder.write(version + "/manifest.json", manifest_listing(version));
      for (const std::string& name : {version, std::string("both")})
        folder.write(version + "/" + name, version);
    }
    const fs::path output = folder.path() / "old";
    steps_left = steps;
    set_fault_hook([] { return steps_left-- > 0 ? 0 : EIO; });
    try {
      replace_contents(folder.path() / "new", output);
      finished = true;
    } catch (const fs::filesystem_error&) {
      ASSERT_LT(steps, 20);
    }
    set_fault_hook(nullptr);

    const std::string expected = steps == 0 ? "old" : "new";
    const auto expect_whole = [&](const fs::path& found) {
      EXPECT_EQ(read_file(found / "manifest.json"), manifest_listing(expected)) << steps;
      EXPECT_EQ(read_file(found / "both") + read_file(found / expected), expected + expected) << steps;
    };
    expect_whole(open_published(output).value().path());
    static_cast<void>(Staging(output, {}));
    expect_whole(output);
    EXPECT_EQ(std::distance(fs::directory_iterator(output), {}), 3) << steps;
  }
}

TEST(Claim, IsRefusedWhileItsHolderLivesAndLostOnceThatSeemsDead) {
  const ScratchFolder folder;
  const fs::path work = folder.path() / "work";
  std::unique_ptr<Claim> first = Claim::take(work, {});
  EXPECT_EQ(Claim::take(work, {}), nullptr);
  first.reset();
  const std::unique_ptr<Claim> second = Claim::take(work, {});
  ASSERT_TRUE(second && second->is_held());

  // What another machine does after ten seconds without a heartbeat.
  folder.write("work/claim-2", "elsewhere 1");
  second->remove_folder();
  EXPECT_TRUE(!second->is_held() && fs::exists(work));
  fs::last_write_time(work / "claim-2", fs::file_time_type::clock::now() - std::chrono::hours(1));
  Claim::take(work, {})->remove_folder();
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

}  // namespace
}  // namespace tokenmill
