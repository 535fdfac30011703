#include "records/member_batches.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "records/codecs.h"
#include "records/member_sizes.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kEnoughBatchBytes = std::uint64_t{4} << 20;
constexpr std::uint64_t kMaxMemberBytes = std::uint64_t{64} << 20;

}  // namespace

struct MemberBatches::Batch {
  std::uint64_t offset = 0;
  MemberSize size;
  std::uint64_t text_offset = 0;
  Buffer<char> packed;
  HashPart hash;
  Buffer<char> text;
  bool is_whole = false;
  std::once_flag once;
  std::atomic<bool> is_done = false;
  std::function<void(Batch&)> work;

  void run() {
    std::call_once(once, [this] {
      try {
        work(*this);
      } catch (const std::exception&) {
        is_whole = false;  // The one-by-one decompressor will meet it again, and knows the line.
      }
      is_done = true;
    });
  }

  void decompress(const ReadAt& read_at, Codec& codec) {
    packed.resize(size.packed);
    if (read_at({packed.data(), packed.size()}, offset) != packed.size()) return;
    hash.prepare(packed.view(), offset);
    text.clear();
    std::span<char> out(text.prepare(size.most_text + 1), size.most_text + 1);
    for (std::string_view in = packed.view(); !in.empty();) {
      codec.start();
      if (codec.step_over_member(in, out) != Codec::Status::ended) return;
    }
    text.commit(out.data());
    is_whole = true;
  }

  std::uint64_t text_end() const { return text_offset + text.size(); }
};

MemberBatches::MemberBatches(InputStream& packed, FileStream& file, Compression compression,
                             const ReadOptions& options)
    : packed_(packed), file_(file), compression_(compression), options_(options) {}

MemberBatches::~MemberBatches() = default;

void MemberBatches::start(std::uint64_t text_offset) {
  is_on_ = !has_failed_;
  is_planned_out_ = false;
  planned_end_ = packed_.offset();
  text_offset_ = ready_end_ = text_offset;
}

bool MemberBatches::plan() {
  if (!has_more()) return false;
  const std::uint64_t limit = std::min(kMaxMemberBytes, options_.ahead_bytes / 4);
  MemberSize size;
  while (std::max(size.packed, size.most_text) < std::min(kEnoughBatchBytes, limit) && !is_planned_out_) {
    const auto member = size_of_member(file_.read_at(), planned_end_ + size.packed, compression_, limit);
    is_planned_out_ = !member;
    if (member) size = {size.packed + member->packed, size.most_text + member->most_text};
  }
  if (size.packed == 0) return false;

  const auto batch = planned_.emplace_back(std::make_shared<Batch>());
  if (!spares_.empty()) {
    batch->packed = std::move(spares_.back()->packed);
    batch->text = std::move(spares_.back()->text);
    spares_.pop_back();
  }
  batch->offset = std::exchange(planned_end_, planned_end_ + size.packed);
  batch->size = size;
  batch->work = [read_at = file_.read_at(), compression = compression_, window = options_.max_window_bytes](
                    Batch& own) { own.decompress(read_at, *make_codec(compression, window)); };
  planned_bytes_ += size.packed + size.most_text;
  return true;
}

std::function<void()> MemberBatches::take_errand() {
  if (planned_bytes_ > options_.ahead_bytes / 2 || !plan()) return nullptr;
  return [batch = planned_.back()] { batch->run(); };
}

std::uint64_t MemberBatches::ready_end() {
  for (; !planned_.empty() && planned_.front()->is_done && planned_.front()->is_whole; planned_.pop_front()) {
    planned_.front()->text_offset = ready_end_;
    ready_end_ = planned_.front()->text_end();
    const std::lock_guard lock(ready_mutex_);
    ready_.push_back(planned_.front());
  }
  return ready_end_;
}

void MemberBatches::move_to(std::uint64_t text_offset) {
  text_offset_ = text_offset;
  while (!ready_.empty() && ready_.front()->text_end() <= text_offset_) {
    const Batch& batch = *spares_.emplace_back(ready_.front());
    file_.note_at(batch.offset, batch.packed.view(), batch.hash);
    packed_.skip(batch.size.packed);
    planned_bytes_ -= batch.size.packed + batch.size.most_text;
    const std::lock_guard lock(ready_mutex_);
    ready_.pop_front();
  }
}

std::size_t MemberBatches::read(std::span<char> into) {
  while (is_on_ && ready_end() == text_offset_) {
    move_to(text_offset_);
    if (!planned_.empty() || plan()) {
      planned_.front()->run();
      has_failed_ = !planned_.front()->is_whole;
    }
    is_on_ = !planned_.empty() && !has_failed_;
  }
  if (!is_on_) {
    planned_.clear();
    return 0;
  }
  const std::size_t count = read_at(into, text_offset_);
  move_to(text_offset_ + count);
  return count;
}

bool MemberBatches::skip(std::uint64_t count) {
  if (!is_on_ || text_offset_ + count > ready_end_) return false;
  move_to(text_offset_ + count);
  return true;
}

std::size_t MemberBatches::read_at(std::span<char> into, std::uint64_t text_offset) const {
  const std::shared_lock lock(ready_mutex_);
  std::size_t done = 0;
  for (auto batch = ready_.begin(); batch != ready_.end() && done < into.size(); ++batch) {
    const std::uint64_t at = text_offset + done;
    if (at >= (*batch)->text_offset && at < (*batch)->text_end())
      done += (*batch)->text.view().copy(&into[done], into.size() - done, at - (*batch)->text_offset);
  }
  return done;
}

}  // namespace tokenmill
