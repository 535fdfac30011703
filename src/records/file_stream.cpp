#include "records/file_stream.h"

#include <unistd.h>

#include <algorithm>

namespace tokenmill {

FileStream::FileStream(const Input& input, ReadControl& control, const Position* resume)
    : input_(input), control_(control), signature_(signature_of(input)) {
  if (input.kind != Input::Kind::pipe || input.is_remote()) {
    read_at_ = open_stored(input, input.name);
  } else {
    pipe_ = input.name == kStandardInput ? File::duplicate(STDIN_FILENO, input.name) : File::open(input.name);
  }
  if (input.slice) {
    hashed_ = input.slice->begin;
    hash_end_ = input.is_remote() ? 0 : input.slice->end;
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
  if (ended_) check_unchanged(input_, signature_, hasher_.hex(), control_);
  return count;
}

void FileStream::hash(std::string_view bytes, std::uint64_t end) {
  const std::uint64_t start = end - bytes.size();
  end = std::min(end, hash_end_);
  if (end <= hashed_ || start > hashed_) return;
  hasher_.update(bytes.substr(hashed_ - start, end - hashed_));
  hashed_ = end;
}

void FileStream::note_at(std::uint64_t offset, std::string_view bytes, const HashPart& prepared) {
  const std::uint64_t end = offset + bytes.size();
  const bool is_due = offset == hashed_ && end <= hash_end_;
  if (!is_due || hash_begin() + prepared.offset() != offset || prepared.size() != bytes.size())
    return hash(bytes, end);
  hasher_.update(prepared);
  hashed_ = end;
}

bool FileStream::seek_ahead(std::uint64_t count) {
  if (offset_ + count > (input_.slice ? input_.bytes : hashed_)) return false;
  offset_ += count;
  return true;
}

std::optional<Position> FileStream::position(std::uint64_t text_offset, std::uint64_t line) const {
  if (!input_.can_be_read_twice()) return std::nullopt;
  return Position{text_offset, line, signature_.trusted, hashed_, hasher_.save()};
}

Source FileStream::finish() {
  if (!input_.can_be_read_twice()) return {input_.name, offset_, "", ""};
  constexpr std::size_t kBlock = std::size_t{256} << 10;
  if (input_.slice) offset_ = std::max(offset_, hashed_);
  for (Buffer<char> block; !ended_ && hashed_ < hash_end_;) read({block.prepare(kBlock), kBlock});
  if (!ended_ || is_read_by_another_) check_unchanged(input_, signature_, hasher_.hex(), control_);
  Source source = describe_input(input_, signature_, hash_end_ == 0 ? "" : hasher_.hex());
  if (!input_.slice && hash_end_ != 0) source.bytes = offset_;
  return source;
}

void FileStream::leave_to_another_reader() {
  if (input_.is_remote()) hash_end_ = 0;
  finish();
  is_read_by_another_ = true;
}

}  // namespace tokenmill
