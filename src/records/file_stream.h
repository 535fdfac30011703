#pragma once

#include <cstdint>
#include <optional>

#include "base/file.h"
#include "records/byte_stream.h"
#include "records/fingerprint.h"

namespace tokenmill {

/// The bytes of a file or a pipe, as they are stored. They are hashed on the way: all, or those of the
/// input's slice.
class FileStream final : public ByteStream {
 public:
  /// With a position, the bytes before it count as hashed already.
  FileStream(const Input& input, ReadControl& control, const Position* resume);

  std::size_t read(std::span<char> into) override;
  bool seek_ahead(std::uint64_t count) override;

  /// Takes bytes from a caller that has read them itself, so that seek_ahead() can pass them. `prepared`
  /// saves time if it is of just the bytes that are due.
  void note_at(std::uint64_t offset, std::string_view bytes, const HashPart& prepared);
  /// Threads may share it if the file is local.
  const ReadAt& read_at() const noexcept { return read_at_; }

  /// For a file that a library reads by its name. It is hashed now, unless that would take a download.
  void leave_to_another_reader();

  bool is_local_file() const noexcept { return input_.kind == Input::Kind::file && !input_.is_remote(); }
  const Input& input() const noexcept { return input_; }
  std::uint64_t offset() const noexcept { return offset_; }
  /// Where the hashed bytes start.
  std::uint64_t hash_begin() const noexcept { return input_.slice ? input_.slice->begin : 0; }
  /// Nothing for a pipe.
  std::optional<Position> position(std::uint64_t text_offset, std::uint64_t line) const;
  /// Hashes what has not been read. Throws DataError if the file has changed meanwhile.
  Source finish();

 private:
  void hash(std::string_view bytes, std::uint64_t end);
  std::size_t read_pipe(std::span<char> into);

  const Input& input_;
  ReadControl& control_;
  FileSignature signature_;
  /// One of these two is set.
  File pipe_;
  ReadAt read_at_;
  Hasher hasher_;
  std::uint64_t offset_ = 0;
  std::uint64_t hashed_ = 0;
  std::uint64_t hash_end_ = kWholeInput;
  bool is_read_by_another_ = false;
  bool ended_ = false;
};

}  // namespace tokenmill
