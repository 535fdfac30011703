#include "jinja/arena.h"

#include <algorithm>

#include "base/text.h"
#include "jinja/errors.h"

namespace tokenmill::jinja {

void Arena::fail_for_time() { throw LimitExceeded("it runs too long"); }

void Arena::check_room(std::uint64_t bytes) const {
  if (bytes > max_bytes_ - bytes_) throw LimitExceeded("it needs more than " + format_bytes(max_bytes_));
}

void Arena::add_block(std::size_t least) {
  constexpr std::size_t kBlockBytes = 32768;
  const std::size_t size = std::max(least, kBlockBytes);
  check_room(size);
  bytes_ += size;
  next_ = blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(size)).get();
  end_ = next_ + size;
}

char* Arena::extend_bytes(const char* data, std::size_t size, std::size_t more) {
  constexpr std::size_t kLong = 2048;
  std::size_t spare = 0;
  if (size >= kLong) {
    if (const auto found = room_.find(data + size); found != room_.end() && found->second > more) {
      const std::size_t left = found->second - more;
      room_.erase(found);
      room_[data + size + more] = left;
      return const_cast<char*>(data);
    }
    spare = size / 2;
  }
  char* target = allocate_bytes(size + more + spare);
  std::copy_n(data, size, target);
  if (spare != 0) room_[target + size + more] = spare;
  return target;
}

}  // namespace tokenmill::jinja
