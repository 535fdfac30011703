#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "records/record.h"

namespace tokenmill {

class MemberBatches;

class ByteStream {
 public:
  virtual ~ByteStream() = default;
  /// Returns 0 at the end only. Throws BadRecord where the stream is damaged, after all bytes before that.
  /// `into` has room for at least 16 bytes.
  virtual std::size_t read(std::span<char> into) = 0;
  /// Passes over bytes without reading them, if the stream can.
  virtual bool seek_ahead(std::uint64_t /*count*/) { return false; }
  /// Set if other threads can help to make its bytes.
  virtual MemberBatches* batches() { return nullptr; }
};

/// A stream whose next bytes can be looked at first.
class InputStream {
 public:
  explicit InputStream(std::unique_ptr<ByteStream> source) : source_(std::move(source)) {}

  /// At least `count` bytes, unless the stream ends or is damaged before. Valid until the next call.
  std::string_view peek(std::size_t count);
  /// As peek(), but throws the stream's fault in place of returning too few bytes.
  std::string_view require(std::size_t count);
  /// As ByteStream::read().
  std::size_t read(std::span<char> into);
  void skip(std::uint64_t count);

  MemberBatches* batches() const { return source_->batches(); }
  bool reads_directly(const ByteStream& source) const noexcept { return source_.get() == &source; }

  /// The count of bytes read or skipped.
  std::uint64_t offset() const noexcept { return offset_; }

 private:
  std::string_view held() const { return head_.view().substr(start_); }

  std::unique_ptr<ByteStream> source_;
  Buffer<char> head_;
  std::size_t start_ = 0;
  std::uint64_t offset_ = 0;
  bool ended_ = false;
  std::optional<BadRecord> fault_;
};

}  // namespace tokenmill
