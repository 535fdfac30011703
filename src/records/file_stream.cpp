#include "records/file_stream.h"

#include <unistd.h>

namespace tokenmill {

FileStream::FileStream(const Input& input, ReadControl& control, const Position* resume)
    : input_(input), control_(control), stamp_(stamp_of(input)) {
  if (input.kind != Input::Kind::pipe || input.is_remote()) {
    read_at_ = open_stored(input, input.name);
  } else {
    pipe_ = input.name == kStandardInput ? File::duplicate(STDIN_FILENO, input.name) : File::open(input.name);
  }
  if (resume != nullptr && hasher_.restore(resume->hasher)) hashed_ = resume->hashed;
}

std::size_t FileStream::read_pipe(std::span<char> into) {
  constexpr int kWaitMilliseconds = 50;
  while (!pipe_.wait_readable(kWaitMilliseconds)) control_.check_stop();
  return pipe_.read_some(into);
}

std::size_t FileStream::read(std::span<char> into) {
  if (ended_) return 0;
  control_.check_stop();
  const bool pipe = !read_at_;
  const std::size_t count = pipe ? read_pipe(into) : read_at_(into, offset_);
  offset_ += count;
  hash({into.data(), count}, offset_);
  ended_ = pipe ? count == 0 : count < into.size();
  // Before the last bytes are parsed, since a record that was cut short would get the blame.
  if (ended_) check_unchanged(input_, stamp_);
  return count;
}

void FileStream::hash(std::string_view bytes, std::uint64_t end) {
  if (end <= hashed_ || input_.slice) return;
  hasher_.update(bytes.substr(bytes.size() - (end - hashed_)));
  hashed_ = end;
}

void FileStream::note_next(std::string_view bytes) { hash(bytes, offset_ + bytes.size()); }

bool FileStream::seek_ahead(std::uint64_t count) {
  if (offset_ + count > (input_.slice ? input_.bytes : hashed_)) return false;
  offset_ += count;
  return true;
}

std::optional<Position> FileStream::position(std::uint64_t text_offset, std::uint64_t line) const {
  if (!input_.can_be_read_twice()) return std::nullopt;
  return Position{text_offset, line, stamp_.trusted, hashed_, hasher_.save()};
}

Source FileStream::finish() {
  if (!input_.can_be_read_twice()) return {input_.name, offset_, "", ""};
  if (input_.slice) {
    check_unchanged(input_, stamp_);
    return {input_.name, input_.bytes, "", stamp_.trusted, 0, input_.slice};
  }
  constexpr std::size_t kBlock = std::size_t{256} << 10;
  for (Buffer<char> block; !ended_;) read({block.prepare(kBlock), kBlock});
  return {input_.name, offset_, hasher_.hex(), stamp_.trusted};
}

}  // namespace tokenmill
