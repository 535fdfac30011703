#include "records/byte_stream.h"

#include <algorithm>
#include <cstring>

namespace tokenmill {
namespace {

constexpr std::size_t kMinRead = std::size_t{64} << 10;

}  // namespace

std::string_view InputStream::peek(std::size_t count) {
  if (held().size() >= count || ended_) return held();
  if (start_ != 0) {
    std::memmove(head_.data(), held().data(), held().size());
    head_.resize(head_.size() - std::exchange(start_, 0));
  }
  try {
    head_.prepare(std::max(count, kMinRead) - head_.size() + 16);
    while (head_.size() < count && !ended_) {
      const std::size_t got = source_->read({head_.end(), std::max(count, kMinRead) - head_.size() + 16});
      head_.commit(head_.end() + got);
      ended_ = got == 0;
    }
  } catch (const BadRecord& fault) {
    fault_ = fault;
    ended_ = true;
  }
  return held();
}

std::string_view InputStream::require(std::size_t count) {
  const std::string_view bytes = peek(count);
  if (bytes.size() < count && fault_) throw BadRecord(*fault_);
  return bytes;
}

std::size_t InputStream::read(std::span<char> into) {
  std::size_t count = 0;
  if (held().empty() && !ended_) {
    count = source_->read(into);
    ended_ = count == 0;
  } else {
    count = require(1).copy(into.data(), into.size());
    start_ += count;
  }
  offset_ += count;
  return count;
}

void InputStream::skip(std::uint64_t count) {
  offset_ += count;
  while (true) {
    const std::size_t here = std::min<std::uint64_t>(count, held().size());
    start_ += here;
    count -= here;
    if (count == 0 || (!ended_ && source_->seek_ahead(count)) || require(1).empty()) return;
  }
}

}  // namespace tokenmill
