// A compiled file is its key, the checksum of all that follows, the count of sections and their sizes, and
// then the sections, each from a multiple of 64 bytes.

#include "tokenizer/compiled/compiled_tables.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "base/cache_root.h"
#include "base/hash.h"
#include "base/mapped_file.h"
#include "base/publish_file.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMinSourceBytes = std::size_t{256} << 10;
constexpr std::size_t kMaxCompiledFiles = 32;
constexpr std::size_t kHashDigits = 32;
constexpr std::size_t kAlignment = 64;

fs::path compiled_folder() { return cache_root() / "tokenizers"; }

std::size_t aligned(std::size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

std::string compiled_key(std::span<const std::string_view> sources) {
  Hasher hasher;
  hasher.update(TOKENMILL_VERSION "/" + std::to_string(kCompiledRevision));
  for (const std::string_view source : sources) {
    hasher.update("/" + std::to_string(source.size()) + "/");
    hasher.update(source);
  }
  return hasher.hex();
}

/// Tables are used unchecked, so they must not come from another user of a shared cache.
bool is_trusted(const File& file) {
  struct stat status{};
  return fstat(file.descriptor(), &status) == 0 && S_ISREG(status.st_mode) &&
         (status.st_uid == geteuid() || status.st_uid == 0) && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::optional<CompiledTables> open_compiled(const std::string& key) try {
  const File file = File::open(compiled_folder() / key);
  if (!is_trusted(file)) return std::nullopt;
  const auto mapping = std::make_shared<MappedFile>(file);
  const std::string_view bytes = mapping->bytes();
  if (bytes.size() <= 2 * kHashDigits || !bytes.starts_with(key)) return std::nullopt;
  const std::string_view body = bytes.substr(2 * kHashDigits);
  if (hash128(body) != bytes.substr(kHashDigits, kHashDigits)) return std::nullopt;
  const auto* numbers = reinterpret_cast<const std::uint64_t*>(body.data());
  std::vector<std::string_view> sections;
  std::size_t at = (numbers[0] + 1) * sizeof *numbers;
  for (const std::uint64_t size : std::span(numbers + 1, numbers[0])) {
    sections.push_back(body.substr(aligned(at), size));
    at = aligned(at) + size;
  }
  return CompiledTables(std::move(sections), mapping);
} catch (const fs::filesystem_error&) {
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

std::uint64_t keep_newest_compiled(std::size_t count) {
  std::error_code gone;
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(compiled_folder(), gone)) {
    const std::string stem = entry.path().stem();
    if (stem.size() == kHashDigits && stem.find_first_not_of("0123456789abcdef") == stem.npos)
      files.emplace_back(entry.last_write_time(gone), entry.path());
  }
  std::ranges::sort(files, std::greater());
  std::uint64_t freed = 0;
  for (; files.size() > count; files.pop_back()) {
    const std::uint64_t size = fs::file_size(files.back().second, gone);
    if (!gone && fs::remove(files.back().second, gone)) freed += size;
  }
  return freed;
}

/// Without a sync, since the checksum tells if a crash has spoilt it.
void save_compiled(const std::string& key, const CompiledTables& compiled) try {
  static constexpr char kPadding[kAlignment] = {};
  std::vector<std::uint64_t> numbers{compiled.sections().size()};
  for (const std::string_view section : compiled.sections()) numbers.push_back(section.size());
  std::vector<std::string_view> body{bytes_of<std::uint64_t>(numbers)};
  for (const std::string_view section : compiled.sections()) {
    body.emplace_back(kPadding, aligned(body.back().size()) - body.back().size());
    body.push_back(section);
  }
  Hasher hasher;
  for (const std::string_view part : body) hasher.update(part);
  const std::string head = key + hasher.hex();
  body.insert(body.begin(), head);

  fs::create_directories(compiled_folder());
  keep_newest_compiled(kMaxCompiledFiles - 1);
  publish_file(compiled_folder() / key, body, fs::perms{0644});
} catch (const fs::filesystem_error&) {
  return;
} catch (const Error&) {
  return;
}

}  // namespace

void compile_once(std::span<const std::string_view> sources, FunctionRef<void(CompiledTables&)> fields,
                  FunctionRef<void()> compile) {
  std::size_t bytes = 0;
  for (const std::string_view source : sources) bytes += source.size();
  if (bytes < kMinSourceBytes) return compile();
  const std::string key = compiled_key(sources);
  if (std::optional<CompiledTables> kept = open_compiled(key)) return fields(*kept);
  compile();
  CompiledTables made;
  fields(made);
  save_compiled(key, made);
}

std::uint64_t clear_compiled() { return keep_newest_compiled(0); }

}  // namespace tokenmill
