#pragma once
// What can be learned of a dataset, local or remote, without reading its rows.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "io/read_at.h"
#include "store/manifest.h"
#include "store/remote/url.h"

namespace tokenmill {

/// The files in a folder, by its path or URL.
FileOpener files_at(const std::string& folder);

std::string read_all(const ReadAt& read_at);

/// Nothing if there is no such file.
std::optional<std::string> read_location(const std::string& location);

/// Whether there is a tokenmill manifest, of any version.
bool is_dataset_at(const std::string& folder);

/// Nothing if there is none. Throws DatasetError if it is damaged.
std::optional<Manifest> manifest_at(const std::string& folder);

/// The content of a file that a manifest lists. Throws DatasetError unless it has that checksum.
std::string read_listed(const std::string& folder, const std::string& name, const Checksums& listed);

/// The same a block at a time, so the error comes after the last block. `folder` is for messages.
void stream_listed(const FileOpener& files, const std::string& folder, const std::string& name,
                   const Checksums& listed, FunctionRef<void(std::string_view)> visit);

/// A part that is a dataset itself may have been built anew, and its files may have their old sizes. Throws
/// DatasetError unless its own manifest still has the checksums that the merge listed.
void check_as_merged(const std::string& location, std::string_view own_manifest, const Part& part);
bool is_as_merged(std::string_view own_manifest, const Part& part);

using FileSizes = std::map<std::string, std::uint64_t, std::less<>>;

/// The files at any depth, by their paths below the folder. Hidden folders are left out.
FileSizes sizes_below(const std::string& folder);

/// A file that the manifest of the dataset in `inner` lists, and that is absent or has another size.
std::optional<std::string> first_missing(const Manifest& manifest, const FileSizes& sizes,
                                         std::string_view inner = ".");

}  // namespace tokenmill
