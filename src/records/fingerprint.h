#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <limits>
#include <string>

#include "base/hash.h"
#include "records/input.h"

namespace tokenmill {

inline constexpr std::uint64_t kWholeInput = std::numeric_limits<std::uint64_t>::max();

/// The file system's word on the present version of an input.
struct FileSignature {
  /// Differs after any write.
  std::string content;
  /// The same with the time of the inode's last change, which no program can set back. It is empty if that
  /// time is so recent that another write could come within the same tick of the clock.
  std::string trusted;
  /// As `trusted`, but never empty. It also differs after a change of mode or name.
  std::string inode{};
};

/// Opens one of the files that an input consists of, or the input itself if it is remote.
ReadAt open_stored(const Input& input, const std::string& file);

FileSignature signature_of(const Input& input);

/// Throws DataError if the input has been written to since `before`. `digest` is that of what was read of it,
/// or of its slice, and tells an edit that has put the file's time back from a change of its mode.
void check_unchanged(const Input& input, const FileSignature& before, const std::string& digest,
                     ReadControl& control);

/// What sources.jsonl says of an input, given the digest of its bytes or of its slice.
Source describe_input(const Input& input, const FileSignature& signature, const std::string& digest);

/// Hashes up to `limit` bytes of an input that can be read twice, or of its slice, calling `poll` between
/// blocks.
Hasher hash_input(const Input& input, std::uint64_t limit, const std::function<void()>& poll);

/// Whether the input has the content that `source` describes. It is read only if its signature has changed.
bool has_content(const Input& input, const Source& source, const std::function<void()>& poll);

/// Whether the input still starts with what was read before `position`.
bool leads_to(const Input& input, const Position& position, const std::function<void()>& poll);

/// For readers of rows, which do not see an input's bytes in order: the whole is hashed apart from them.
/// A large file is hashed by an errand, and anything else at once.
class WholeFingerprint {
 public:
  WholeFingerprint(const Input& input, ReadControl& control, const Position* resume);

  bool is_hashed() const;
  /// Null once it has been taken or is needless. finish() must return before the control goes.
  std::function<void()> take_errand();

  /// Nothing for an input that cannot be read twice, or is not hashed yet.
  std::optional<Position> position(std::uint64_t rows) const;
  /// Throws DataError if the input has changed meanwhile.
  Source finish() const;

 private:
  const Input& input_;
  ReadControl& control_;
  FileSignature signature_;
  /// The first thread to wait for it does the work.
  std::shared_future<Hasher> hasher_;
  bool is_errand_taken_ = false;
};

}  // namespace tokenmill
