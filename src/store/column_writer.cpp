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
  explicit RunningTotals(ChecksummedFile& file) : file_(file) {}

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
  ChecksummedFile& file_;
  Buffer<std::uint64_t> totals_;
  std::uint64_t total_ = 0;
};

template <typename Visit>
void for_each_block(AppendFile& numbers, Visit visit) {
  numbers.flush();
  Buffer<std::int32_t> block;
  for (std::uint64_t done = 0; done < numbers.size(); done += block.span().size_bytes()) {
    block.resize(std::min<std::uint64_t>(kBlockNumbers, (numbers.size() - done) / sizeof(std::int32_t)));
    numbers.file().read_at({reinterpret_cast<char*>(block.data()), block.span().size_bytes()}, done);
    visit(block.span());
  }
}

}  // namespace

ColumnWriter::ColumnWriter(const std::filesystem::path& folder, const std::filesystem::path& scratch,
                           Column column, const Json& saved, PieceSender* sender)
    : column_(std::move(column)),
      scratch_(scratch),
      sender_(sender),
      data_(folder / (column_.name + ".bin"), scratch, saved, sender) {
  if (!has_own_index(column_)) return;
  lengths_.emplace(scratch / (column_.name + ".lengths"), saved);
  document_sizes_.emplace(scratch / (column_.name + ".documents"), saved);
}

void ColumnWriter::append(const ColumnBatch& batch, LateWrites* late) {
  batch.read_spilled([this](std::string_view block) { data_.append(block); });
  data_.append(batch.data(), late);
  if (!lengths_) return;
  lengths_->append(bytes_of(batch.lengths()));
  document_sizes_->append(bytes_of(batch.document_sizes()));
}

void ColumnWriter::save(Json& saved) {
  data_.save(saved);
  if (!lengths_) return;
  lengths_->save(saved);
  document_sizes_->save(saved);
}

void ColumnWriter::write_index(ChecksummedFile& index) {
  const std::uint64_t rows = lengths_->size() / sizeof(std::int32_t);
  const std::uint64_t documents = document_sizes_->size() / sizeof(std::int32_t);
  index.append(PairIndex::header(column_.dtype, rows, documents != 0 ? documents : rows));
  for_each_block(*lengths_, [&](auto lengths) { index.append(bytes_of(lengths)); });
  RunningTotals offsets(index);
  for_each_block(*lengths_, [&](auto lengths) { offsets.add(lengths, size_of(column_.dtype)); });
  RunningTotals boundaries(index);
  if (documents != 0) {
    for_each_block(*document_sizes_, [&](auto sizes) { boundaries.add(sizes, 1); });
  } else {
    const std::vector<std::int32_t> ones(std::min<std::uint64_t>(kBlockNumbers, rows), 1);
    for (std::uint64_t done = 0; done < rows; done += ones.size()) {
      boundaries.add(std::span(ones).first(std::min<std::uint64_t>(ones.size(), rows - done)), 1);
    }
  }
  boundaries.write_total();
}

void ColumnWriter::finish(Checksums& files, AppendFile* blocks) {
  data_.finish(files, blocks);
  if (!lengths_) return;
  write_index(
      index_.emplace(data_.path().parent_path() / (column_.name + ".idx"), scratch_, Json(), sender_));
  index_->finish(files, blocks);
}

void ColumnWriter::sync() const {
  data_.file().sync();
  if (index_) index_->file().sync();
}

}  // namespace tokenmill
