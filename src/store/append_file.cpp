#include "store/append_file.h"

#include <stdexcept>

#include "base/printable.h"
#include "base/text.h"
#include "store/upload/piece_file.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

constexpr std::size_t kMaxHeld = std::size_t{128} << 10;

}  // namespace

AppendFile::AppendFile(const std::filesystem::path& path, const Json& saved, PieceSender* sender)
    : path_(path) {
  if (saved.is_null()) {
    if (sender != nullptr) pieces_ = std::make_unique<PieceFile>(path, *sender);
    if (sender == nullptr) file_ = File::create(path);
    return;
  }
  const Json& state = saved.at(path.filename().string());
  size_ = written_ = state.at("bytes").as_count();
  if (sender != nullptr) pieces_ = std::make_unique<PieceFile>(path, *sender, state["pieces"], size_);
  if (sender == nullptr) file_ = File::touch(path);
  if ((!pieces_ && file_.size() < size_) || !hasher_.restore(from_hex(state.at("hasher").as_string()))) {
    throw DatasetError(printable(path.string()) + " does not match its checkpoint");
  }
  if (!pieces_) file_.truncate(size_);
}

AppendFile::~AppendFile() = default;

const File& AppendFile::file() const noexcept { return pieces_ ? pieces_->last_piece() : file_; }

void AppendFile::read_at(std::span<char> into, std::uint64_t offset) const {
  pieces_ ? pieces_->read_at(into, offset) : void(file_.read_at(into, offset));
}

void AppendFile::append(std::string_view bytes, LateWrites* late) {
  if (bytes.empty()) return;
  const bool small = bytes.size() < kSmallWrite;
  hash(bytes, small ? nullptr : late);
  size_ += bytes.size();
  if (!small || held_.size() > kMaxHeld) {
    write(held_);
    held_.clear();
  }
  if (small) {
    held_ += bytes;
  } else {
    write(bytes, late);
  }
}

void AppendFile::hash(std::string_view bytes, LateWrites* late) {
  unhashed_.take_made([this](const HashPart& part) { hasher_.update(part); });
  if (late == nullptr && unhashed_.empty()) return hasher_.update(bytes);
  unhashed_.add(late, [bytes, offset = size_](HashPart& part) { part.prepare(bytes, offset); });
}

void AppendFile::write(std::string_view bytes, LateWrites* late) {
  if (pieces_) return pieces_->write(bytes);
  const auto task = [this, bytes, offset = written_] {
    file_.write_at(bytes, offset);
    early_sync_.note(bytes.size());
  };
  late != nullptr ? void(late->emplace_back(task)) : task();
  written_ += bytes.size();
}

void AppendFile::flush() {
  hash({}, nullptr);
  if (!unhashed_.empty()) throw std::logic_error("a file is flushed before its late writes");
  write(held_);
  held_.clear();
  file().start_write_back();
  early_sync_.finish();
}

void AppendFile::save(Json& saved) {
  flush();
  file().sync();
  Json state = Json::object({{"bytes", size_}, {"hasher", to_hex(hasher_.save())}});
  if (pieces_) state.set("pieces", pieces_->save());
  saved.set(path_.filename().string(), std::move(state));
}

void AppendFile::finish(Checksums& files) {
  flush();
  if (pieces_) pieces_->finish();
  files[path_.filename()] = {size_, hasher_.hex()};
}

}  // namespace tokenmill
