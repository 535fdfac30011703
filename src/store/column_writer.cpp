#include "store/column_writer.h"

#include <algorithm>
#include <vector>

#include "store/pair_index.h"

namespace tokenmill {
namespace {

constexpr std::size_t kBlockNumbers = std::size_t{32} << 10;

/// Writes the running totals of numbers, a block at a time.
class RunningTotals {
 public:
  explicit RunningTotals(AppendFile& file) : file_(file) {}

  /// Writes, for each number, the total of those before it.
  void add(std::span<const std::int32_t> numbers, std::uint64_t scale) {
    std::uint64_t* out = totals_.prepare(numbers.size());
    for (const std::int32_t number : numbers) {
      *out++ = total_;
      total_ += static_cast<std::uint64_t>(number) * scale;
    }
    file_.append(bytes_of<std::uint64_t>({totals_.data(), numbers.size()}));
  }
  void write_total() { file_.append(bytes_of<std::uint64_t>({&total_, 1})); }

 private:
  AppendFile& file_;
  Buffer<std::uint64_t> totals_;
  std::uint64_t total_ = 0;
};

}  // namespace

void ColumnWriter::Spool::append(std::span<const std::int32_t> numbers) {
  held_.append(numbers);
  if (held_.size() < kBlockNumbers) return;
  if (spilled_ == 0) {
    file_ = File::create(path_);
    std::filesystem::remove(path_);
  }
  file_.write_at(bytes_of(held_.span()), spilled_ * sizeof(std::int32_t));
  spilled_ += held_.size();
  held_.clear();
}

template <typename Visit>
void ColumnWriter::Spool::for_each_block(Visit visit) const {
  Buffer<std::int32_t> block;
  for (std::uint64_t done = 0; done < spilled_; done += block.size()) {
    block.resize(std::min<std::uint64_t>(kBlockNumbers, spilled_ - done));
    file_.read_at({reinterpret_cast<char*>(block.data()), block.span().size_bytes()},
                  done * sizeof(std::int32_t));
    visit(block.span());
  }
  visit(held_.span());
}

ColumnWriter::ColumnWriter(const std::filesystem::path& folder, Column column)
    : column_(std::move(column)),
      data_(folder / (column_.name + ".bin")),
      lengths_(folder / (column_.name + ".lengths")),
      document_sizes_(folder / (column_.name + ".documents")) {
  if (has_own_index(column_)) index_.emplace(folder / (column_.name + ".idx"));
}

void ColumnWriter::append(const ColumnBatch& batch, PendingWrites& pending) {
  data_.append(batch.data(), pending);
  if (!index_) return;
  lengths_.append(batch.lengths());
  document_sizes_.append(batch.document_sizes());
}

void ColumnWriter::write_index(AppendFile& index) const {
  const bool grouped = document_sizes_.size() != 0;
  index.append(
      PairIndex::header(column_.dtype, lengths_.size(), (grouped ? document_sizes_ : lengths_).size()));
  lengths_.for_each_block([&](auto lengths) { index.append(bytes_of(lengths)); });
  RunningTotals offsets(index);
  lengths_.for_each_block([&](auto lengths) { offsets.add(lengths, size_of(column_.dtype)); });
  RunningTotals boundaries(index);
  if (grouped) {
    document_sizes_.for_each_block([&](auto sizes) { boundaries.add(sizes, 1); });
  } else {
    const std::vector<std::int32_t> ones(std::min<std::uint64_t>(kBlockNumbers, lengths_.size()), 1);
    for (std::uint64_t done = 0; done < lengths_.size(); done += ones.size()) {
      boundaries.add(std::span(ones).first(std::min<std::uint64_t>(ones.size(), lengths_.size() - done)), 1);
    }
  }
  boundaries.write_total();
}

void ColumnWriter::finish(Checksums& files) {
  files[column_.name + ".bin"] = data_.finish();
  if (!index_) return;
  write_index(*index_);
  files[column_.name + ".idx"] = index_->finish();
  // NFS keeps a name for a removed file until it is closed.
  lengths_ = Spool({});
  document_sizes_ = Spool({});
}

void ColumnWriter::sync() const {
  data_.file().sync();
  if (index_) index_->file().sync();
}

}  // namespace tokenmill
