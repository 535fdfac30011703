#include "vocabulary/piece_counts.h"

#include <cstring>

#include "base/hash.h"
#include "base/printable.h"
#include "base/text.h"
#include "tokenmill/error.h"

namespace tokenmill::vocabulary {
namespace {

/// In the file, the piece follows.
struct SpilledPiece {
  std::uint64_t count;
  std::uint64_t size;
};

}  // namespace

void refuse_many_words(const std::string& how_many) {
  throw Error("the text has too many distinct words: " + how_many,
              "Raise ‹--memory›, train on a part of the text, or allow leaving out the rarest words with "
              "‹--drop-rare-words›.");
}

PieceCounts::PieceCounts(std::uint64_t budget, const std::optional<std::filesystem::path>& spill_file)
    : budget_(budget) {
  if (!spill_file) return;
  file_ = File::create(*spill_file);
  // The open file stays usable, and its space is freed however the process ends.
  std::filesystem::remove(*spill_file);
}

void PieceCounts::add(std::size_t shard, std::span<const CountedPiece> pieces, const Buffer<char>& texts) {
  change(shards_[shard], [&] { shards_[shard].tally.add(pieces, texts); });
}

void PieceCounts::add(std::string_view piece, std::uint64_t count) {
  Shard& shard = shards_[shard_of({PieceKey::of(piece), count})];
  change(shard, [&] { shard.tally.add(piece, count); });
}

void PieceCounts::change(Shard& shard, FunctionRef<void()> add_to_tally) {
  const std::lock_guard lock(shard.mutex);
  const std::size_t before = shard.tally.memory();
  add_to_tally();
  const std::size_t growth = shard.tally.memory() - before;
  if (growth == 0 || memory_.fetch_add(growth) + growth <= budget_) return;
  if (!file_)
    refuse_many_words("counting them takes more than the " + format_bytes(budget_) + " left for that");
  spill(shard);
}

void PieceCounts::spill(Shard& shard) {
  constexpr std::size_t kExtentBytes = std::size_t{256} << 10;
  Buffer<char> bytes;
  const auto write = [&] {
    shard.spilled.push_back({file_size_.fetch_add(bytes.size()), bytes.size()});
    file_->write_at(bytes.view(), shard.spilled.back().offset);
    bytes.clear();
  };
  shard.tally.for_each([&](std::string_view piece, std::uint64_t count) {
    const SpilledPiece head{count, piece.size()};
    bytes.append(bytes_of<SpilledPiece>({&head, 1}));
    bytes.append(piece);
    if (bytes.size() >= kExtentBytes) write();
  });
  write();
  shard.spilled_memory += shard.tally.memory();
  memory_ -= std::exchange(shard.tally, {}).memory();
}

void PieceCounts::for_each_spilled(const Shard& shard, OnCountedPiece take) const {
  Buffer<char> bytes;
  for (const Extent& extent : shard.spilled) {
    bytes.resize(extent.size);
    if (file_->read_at({bytes.data(), bytes.size()}, extent.offset) != extent.size)
      throw Error(printable(file_->path().string()) + " has been cut short");
    for (std::string_view rest = bytes.view(); !rest.empty();) {
      SpilledPiece head{};
      std::memcpy(&head, rest.data(), sizeof head);
      take(rest.substr(sizeof head, head.size), head.count);
      rest.remove_prefix(sizeof head + head.size);
    }
  }
}

void PieceCounts::for_each(OnCountedPiece take, const std::function<void()>& poll) {
  if (file_size_ == 0) {
    for (const Shard& shard : shards_) {
      poll();
      shard.tally.for_each(take);
    }
    return;
  }
  for (Shard& shard : shards_) {
    if (shard.tally.memory() != 0) spill(shard);
  }
  // A piece may have been written many times, so a shard is summed up anew: in parts, if it is too large.
  for (const Shard& shard : shards_) {
    const std::uint64_t parts = 2 * shard.spilled_memory / budget_ + 1;
    for (std::uint64_t part = 0; part < parts; ++part) {
      poll();
      PieceTally sums;
      for_each_spilled(shard, [&](std::string_view piece, std::uint64_t count) {
        if (parts == 1 || hash64(piece, 1) % parts == part) sums.add(piece, count);
      });
      sums.for_each(take);
    }
  }
}

}  // namespace tokenmill::vocabulary
