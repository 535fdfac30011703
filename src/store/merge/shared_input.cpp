#include "store/merge/shared_input.h"

#include <algorithm>
#include <set>

#include "base/buffer.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/printable.h"
#include "store/remote/url.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// What of a signature is the same on every machine: each file's size and time of writing, or a remote
/// version. Empty if that is not known, as for each machine's own copy of a remote dataset.
std::string version_of(const Source& source) {
  if (source.signature.find('-') == std::string::npos) return source.signature;
  if (is_url(source.name)) return "";
  std::string version;
  std::size_t field = 0;
  for (const char c : source.signature) {
    if (field < 2) version += c;
    field = c == ';' ? 0 : field + (c == '-' ? 1 : 0);
  }
  return version;
}

bool has_digest(const File& file, const Slice& slice) {
  constexpr std::uint64_t kBlockBytes = std::uint64_t{256} << 10;
  Hasher hasher;
  Buffer<char> block;
  for (std::uint64_t offset = slice.begin; offset < slice.end; offset += kBlockBytes) {
    block.resize(std::min(kBlockBytes, slice.end - offset));
    hasher.update({block.data(), file.read_at({block.data(), block.size()}, offset)});
  }
  return hasher.hex() == slice.digest;
}

/// File signatures differ among copies of a file, and also after an edit that has put the file's time back.
bool are_of_present_file(std::span<const Source> slices) {
  const Source& first = slices.front();
  const auto has_first_signature = [&](const Source& one) {
    return !one.signature.empty() && one.signature == first.signature;
  };
  std::error_code absent;
  if (std::ranges::all_of(slices, has_first_signature) ||
      std::filesystem::file_size(first.name, absent) != first.bytes)
    return true;
  const File file = File::open(first.name);
  return std::ranges::all_of(slices, [&](const Source& one) {
    return !one.slice || one.slice->digest.empty() || has_digest(file, *one.slice);
  });
}

}  // namespace

void check_one_version(std::span<const Source> slices) {
  if (slices.size() < 2) return;
  std::set<std::string> versions;
  for (const Source& source : slices) versions.insert(version_of(source));
  versions.erase("");
  if (versions.size() < 2 && are_of_present_file(slices)) return;
  throw DatasetError("the shards were built from two versions of " + printable(slices[0].name) +
                         ", so records could be lost or doubled",
                     "Run all shards again. Copies of an input must keep its modification time.");
}

}  // namespace tokenmill
