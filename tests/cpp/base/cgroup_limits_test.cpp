#include "base/cgroup_limits.h"

#include <gtest/gtest.h>

#include "scratch_folder.h"

namespace tokenmill {
namespace {

TEST(CgroupCpuLimit, IsTheTightestQuotaAboveTheProcessRoundedUp) {
  const ScratchFolder root;
  root.write("proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_cpu_limit(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  root.write("sys/fs/cgroup/other/cpu.max", "100000 100000\n");
  EXPECT_EQ(cgroup_cpu_limit(root.path()), 3U);
}

TEST(CgroupCpuLimit, ReadsVersionOneInAContainer) {
  const ScratchFolder root;
  root.write("proc/self/mountinfo",
             "40 30 0:31 /docker/ab /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu,cpuacct\n");
  root.write("proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/ab\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cgroup_cpu_limit(root.path()), 2U);
}

TEST(CgroupMemoryLimit, IsThatOfTheJobAboveATask) {
  const ScratchFolder root;
  root.write("proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
  root.write("proc/self/cgroup", "0::/slurmstepd.scope/job_7/step_0/task_0\n");
  root.write("sys/fs/cgroup/slurmstepd.scope/job_7/step_0/task_0/memory.max", "max\n");
  EXPECT_EQ(cgroup_memory_limit(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/slurmstepd.scope/job_7/memory.max", "8589934592\n");
  EXPECT_EQ(cgroup_memory_limit(root.path()), 8589934592U);

  root.write("proc/self/mountinfo", "40 30 0:31 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n");
  root.write("proc/self/cgroup", "4:cpu,cpuacct:/\n3:memory:/slurm/uid_1/job_7\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  root.write("sys/fs/cgroup/memory/slurm/uid_1/job_7/memory.limit_in_bytes", "1073741824\n");
  EXPECT_EQ(cgroup_memory_limit(root.path()), 1073741824U);
}

}  // namespace
}  // namespace tokenmill
