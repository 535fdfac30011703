#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace tokenmill {

/// The tightest CPU quota of this process's control groups (version 1 or 2) and their ancestors, in cores,
/// rounded up. /proc and the groups are looked up under `root`.
std::optional<unsigned> cgroup_cpu_limit(const std::filesystem::path& root = "/");

/// The same for memory, in bytes.
std::optional<std::uint64_t> cgroup_memory_limit(const std::filesystem::path& root = "/");

}  // namespace tokenmill
