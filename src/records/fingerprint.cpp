#include "records/fingerprint.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>

#include "base/file.h"
#include "store/manifest.h"
#include "store/metadata.h"
#include "tokenmill/error.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

namespace tokenmill {
namespace {

std::vector<std::string> files_of(const Input& input) {
  if (input.opened && metadata_of(*input.opened).is_remote()) return {};
  if (input.kind == Input::Kind::pair) return {input.path() + ".idx", input.path() + ".bin"};
  // A manifest holds the checksums of all other files.
  if (input.kind == Input::Kind::dataset && !input.opened)
    return {std::filesystem::path(input.path()) / kManifestFile};
  return input.kind == Input::Kind::file ? std::vector{input.name} : std::vector<std::string>{};
}

/// What tells an open dataset's rows from others, besides the files of a pair.
std::string identity_of(const Dataset& opened) {
  const DatasetMetadata& metadata = metadata_of(opened);
  return metadata.manifest_text + metadata.version + metadata.view_id;
}

bool is_recent(const timespec& time) {
  using namespace std::chrono_literals;
  const auto age =
      std::chrono::system_clock::now().time_since_epoch() - 1s * time.tv_sec - 1ns * time.tv_nsec;
  // Some file systems count in steps of two seconds.
  return age < (time.tv_nsec == 0 ? 2100ms : 50ms);
}

bool has_signature(const Input& input, const std::string& trusted) {
  return !trusted.empty() && signature_of(input).trusted == trusted;
}

/// Of other inputs, a hash would cost more than the build reads, or a download.
bool is_cheap_to_hash(const Input& input) {
  return input.can_be_read_twice() && !input.slice && !input.is_remote();
}

bool is_hashed_apart(const Input& input) {
  return is_cheap_to_hash(input) || (input.kind == Input::Kind::file && !input.is_remote());
}

}  // namespace

ReadAt open_stored(const Input& input, const std::string& file) {
  if (input.is_remote()) return RemoteStore::serving(input.location).open(input.remote_file());
  return [opened = std::make_shared<File>(File::open(file))](std::span<char> into, std::uint64_t offset) {
    return opened->read_at(into, offset);
  };
}

FileSignature signature_of(const Input& input) {
  if (input.is_remote()) {
    // A query may be secret and is not stored, so what it names cannot be recognized later.
    const bool is_known = !input.version.empty() && !is_named_by_query(input.location);
    return {input.version, is_known ? hash128(input.name + "\n" + input.version) : ""};
  }
  FileSignature signature;
  if (input.opened) signature.content = signature.trusted = hash128(identity_of(*input.opened)) + ";";
  bool recent = false;
  for (const std::string& file : files_of(input)) {
    struct stat status{};
    if (stat(file.c_str(), &status) < 0) return {};
    const std::string content =
        fmt::format("{:x}-{:x}.{:x}-", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    signature.content += content;
    signature.trusted += fmt::format("{}{:x}.{:x}-{:x};", content, status.st_ctim.tv_sec,
                                     status.st_ctim.tv_nsec, status.st_ino);
    recent |= is_recent(status.st_ctim);
  }
  signature.inode = signature.trusted;
  if (recent) signature.trusted.clear();
  return signature;
}

void check_unchanged(const Input& input, const FileSignature& before, const std::string& digest,
                     ReadControl& control) {
  if (input.is_remote()) {
    if (!RemoteStore::serving(input.location).has_changed(input.remote_file())) return;
  } else if (const FileSignature now = signature_of(input); now.content == before.content) {
    if (now.inode == before.inode ||
        hash_input(input, kWholeInput, [&] { control.check_stop(); }).hex() == digest)
      return;
  }
  throw DataError(input.name, 0, "the file changed while it was being read",
                  "Build again once it is complete.");
}

Source describe_input(const Input& input, const FileSignature& signature, const std::string& digest) {
  Source source{input.name, input.bytes, input.slice ? "" : digest, signature.trusted, 0, input.slice};
  if (source.slice && input.kind == Input::Kind::file) source.slice->digest = digest;
  return source;
}

Hasher hash_input(const Input& input, std::uint64_t limit, const std::function<void()>& poll) {
  constexpr std::size_t kBlock = std::size_t{256} << 10;
  Hasher hasher;
  if (input.opened) hasher.update(identity_of(*input.opened));
  Buffer<char> block;
  const bool is_cut = input.slice && input.kind == Input::Kind::file;
  if (is_cut) limit = std::min(limit, input.slice->end);
  for (const std::string& name : files_of(input)) {
    const ReadAt read_at = open_stored(input, name);
    for (std::uint64_t offset = is_cut ? input.slice->begin : 0; offset < limit; offset += block.size()) {
      block.resize(std::min<std::uint64_t>(kBlock, limit - offset));
      block.resize(read_at({block.data(), block.size()}, offset));
      if (block.empty()) break;
      hasher.update(block.view());
      poll();
    }
  }
  return hasher;
}

bool has_content(const Input& input, const Source& source, const std::function<void()>& poll) {
  if (!input.can_be_read_twice() || input.bytes != source.bytes) return false;
  return has_signature(input, source.signature) ||
         (is_cheap_to_hash(input) && !source.digest.empty() &&
          hash_input(input, kWholeInput, poll).hex() == source.digest);
}

bool leads_to(const Input& input, const Position& position, const std::function<void()>& poll) {
  Hasher saved;
  if (!input.can_be_read_twice() || !saved.restore(position.hasher)) return false;
  return has_signature(input, position.signature) ||
         (is_cheap_to_hash(input) && hash_input(input, position.hashed, poll).hex() == saved.hex());
}

WholeFingerprint::WholeFingerprint(const Input& input, ReadControl& control, const Position* resume)
    : input_(input), control_(control), signature_(signature_of(input)) {
  constexpr std::uint64_t kMaxHashedAtOnce = std::uint64_t{4} << 20;
  Hasher saved;
  const bool is_known = !is_hashed_apart(input) || (resume != nullptr && saved.restore(resume->hasher));
  hasher_ =
      std::async(std::launch::deferred, [&input, &control, is_known, saved = std::move(saved)]() mutable {
        return is_known ? std::move(saved) : hash_input(input, kWholeInput, [&] { control.check_stop(); });
      });
  if (is_known || input.kind != Input::Kind::file || input.bytes <= kMaxHashedAtOnce) hasher_.get();
}

bool WholeFingerprint::is_hashed() const {
  return hasher_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

std::function<void()> WholeFingerprint::take_errand() {
  if (std::exchange(is_errand_taken_, true) || is_hashed()) return nullptr;
  return [hasher = hasher_] { hasher.wait(); };
}

std::optional<Position> WholeFingerprint::position(std::uint64_t rows) const {
  if (!input_.can_be_read_twice() || !is_hashed()) return std::nullopt;
  return Position{rows, rows + 1, signature_.trusted, kWholeInput, hasher_.get().save()};
}

Source WholeFingerprint::finish() const {
  const std::string digest = is_hashed_apart(input_) ? hasher_.get().hex() : "";
  check_unchanged(input_, signature_, digest, control_);
  return describe_input(input_, signature_, digest);
}

}  // namespace tokenmill
