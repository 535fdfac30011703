#include "base/cpu_limit.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

bool lists_cpu(const std::string& names) { return ("," + names + ",").find(",cpu,") != std::string::npos; }

std::optional<unsigned> quota_of(const fs::path& group, bool version2) {
  std::int64_t quota = 0;  // No limit reads as "max" or -1.
  std::int64_t period = 0;
  if (version2) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<unsigned>((quota + period - 1) / period);
}

fs::path own_group(const fs::path& root, bool version2) {
  std::ifstream lines(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path)) {
    if (version2 ? controllers.empty() : lists_cpu(controllers)) return path;
  }
  return "/";
}

}  // namespace

std::optional<unsigned> cgroup_cpu_limit(const fs::path& root) {
  std::optional<unsigned> limit;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const std::size_t dash = line.find(" - cgroup");
    if (dash == std::string::npos) continue;
    std::string unused;
    std::string mounted_group;
    std::string mount_point;
    std::string type;
    std::string options;
    std::istringstream(line) >> unused >> unused >> unused >> mounted_group >> mount_point;
    std::istringstream(line.substr(dash + 3)) >> type >> unused >> options;
    const bool version2 = type == "cgroup2";
    if (!version2 && !lists_cpu(options)) continue;

    fs::path group = root / fs::path(mount_point).relative_path();
    const auto tighten = [&] {
      if (const auto quota = quota_of(group, version2)) limit = std::min(*quota, limit.value_or(*quota));
    };
    tighten();
    // A container often has its own group mounted as the top one.
    for (const fs::path& step : own_group(root, version2).lexically_relative(mounted_group)) {
      if (step == "." || step == "..") break;
      group /= step;
      tighten();
    }
  }
  return limit;
}

}  // namespace tokenmill
