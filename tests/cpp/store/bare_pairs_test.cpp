#include "store/bare_pairs.h"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>
#include <iterator>

#include "base/file.h"
#include "scratch_folder.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

int steps_to_kill = 0;

std::string content_or_none(const fs::path& file) { return fs::exists(file) ? read_file(file) : "none"; }

TEST(MovePair, LeavesAWholePairOrNoneWhereverItIsKilled) {
  for (const std::string before : {"none", "old"}) {
    bool finished = false;
    for (int steps = 0; !finished; ++steps) {
      const ScratchFolder folder;
      const fs::path out = folder.path() / "out";
      fs::create_directory(out);
      for (const std::string ending : {".bin", ".idx"}) {
        if (before == "old") folder.write("out/p" + ending, "old");
        for (const std::string name : {"new", "next"}) folder.write(name + ending, name);
      }
      if (fork() == 0) {
        steps_to_kill = steps;
        set_fault_hook([] { return steps_to_kill-- == 0 ? raise(SIGKILL) : 0; });
        move_pair(folder.path() / "new", out / "p");
        _exit(0);
      }
      int status = 0;
      wait(&status);
      finished = status == 0;
      const std::string found = content_or_none(out / "p.bin");
      EXPECT_EQ(found, content_or_none(out / "p.idx")) << "step " << steps;
      EXPECT_TRUE(found == "new" || (found == before && !finished)) << "step " << steps;

      move_pair(folder.path() / "next", out / "p");
      EXPECT_EQ(std::distance(fs::directory_iterator(out), {}), 2);
      for (const fs::path& file : {out / "p.bin", out / "p.idx"})
        EXPECT_TRUE(!fs::is_symlink(file) && read_file(file) == "next") << "step " << steps;
    }
  }
}

}  // namespace
}  // namespace tokenmill
