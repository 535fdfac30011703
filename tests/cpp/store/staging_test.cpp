#include "store/staging.h"

#include <gtest/gtest.h>

#include <cerrno>

#include "scratch_folder.h"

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

}  // namespace
}  // namespace tokenmill
