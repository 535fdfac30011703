#pragma once
// Puts a finished folder in the place of an output, so that readers find the old dataset or the new one
// wherever the process is killed.

#include <filesystem>
#include <optional>
#include <string_view>

#include "base/file.h"

namespace tokenmill {

/// The hidden path beside an output that has the given role, and the same inside it.
std::filesystem::path hidden_beside(const std::filesystem::path& output, std::string_view role);
std::filesystem::path hidden_inside(const std::filesystem::path& output, std::string_view role);

/// Whether the output's folder itself must stay, so that work on it happens inside: a mount point, the
/// current folder, or one whose parent cannot be written to.
bool must_stay(const std::filesystem::path& output);

/// `staged` must be synced. What it holds afterwards is to be deleted. One process at a time may call these.
void replace_folder(const std::filesystem::path& staged, const std::filesystem::path& output);
/// For file systems that cannot exchange two folders.
void replace_in_two_steps(const std::filesystem::path& staged, const std::filesystem::path& output);
/// For a folder that must stay.
void replace_contents(const std::filesystem::path& staged, const std::filesystem::path& output);

/// Gives all files below `from` second names below `to`, or copies them where there are no hard links.
void link_dataset(const std::filesystem::path& from, const std::filesystem::path& to);

/// Whether one of those is under way, or was killed.
bool is_being_replaced(const std::filesystem::path& output);
void finish_replacement(const std::filesystem::path& output);

/// The folder that holds the dataset at `path` at this moment, if it has a manifest.
std::optional<File> open_published(const std::filesystem::path& path);

}  // namespace tokenmill
