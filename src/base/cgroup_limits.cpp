#include "base/cgroup_limits.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

using Limit = std::optional<std::uint64_t>;

bool lists(const std::string& names, const std::string& controller) {
  return ("," + names + ",").find("," + controller + ",") != std::string::npos;
}

Limit memory_of(const fs::path& group, bool version2) {
  std::uint64_t bytes = 0;  // No limit reads as "max", or as a huge number.
  std::ifstream(group / (version2 ? "memory.max" : "memory.limit_in_bytes")) >> bytes;
  return bytes == 0 ? Limit() : bytes;
}

Limit quota_of(const fs::path& group, bool version2) {
  std::int64_t quota = 0;  // No limit reads as "max" or -1.
  std::int64_t period = 0;
  if (version2) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<std::uint64_t>((quota + period - 1) / period);
}

fs::path own_group(const fs::path& root, const std::string& controller, bool version2) {
  std::ifstream lines(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path)) {
    if (version2 ? controllers.empty() : lists(controllers, controller)) return path;
  }
  return "/";
}

Limit tightest(const fs::path& root, const std::string& controller,
               Limit (*limit_of)(const fs::path&, bool)) {
  Limit limit;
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
    if (!version2 && !lists(options, controller)) continue;

    fs::path group = root / fs::path(mount_point).relative_path();
    const auto tighten = [&] {
      if (const Limit own = limit_of(group, version2)) limit = std::min(*own, limit.value_or(*own));
    };
    tighten();
    // A container often has its own group mounted as the top one.
    for (const fs::path& step : own_group(root, controller, version2).lexically_relative(mounted_group)) {
      if (step == "." || step == "..") break;
      group /= step;
      tighten();
    }
  }
  return limit;
}

}  // namespace

std::optional<unsigned> cgroup_cpu_limit(const fs::path& root) {
  const Limit cores = tightest(root, "cpu", quota_of);
  return cores ? std::optional(static_cast<unsigned>(*cores)) : std::nullopt;
}

std::optional<std::uint64_t> cgroup_memory_limit(const fs::path& root) {
  return tightest(root, "memory", memory_of);
}

}  // namespace tokenmill
