#include "store/row_batch.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <limits>
#include <stdexcept>

#include "store/dtype.h"

namespace tokenmill {

ColumnBatch::ColumnBatch(const Column& column)
    : dtype_(column.dtype), width_shift_(static_cast<unsigned>(std::countr_zero(size_of(dtype_)))) {}

void ColumnBatch::append_ids(std::span<const TokenId> ids) {
  if (dtype_ == Dtype::int32) return data_.append(bytes_of(ids));
  with_type(dtype_, [&]<typename T>(T) {
    T* __restrict out = reinterpret_cast<T*>(data_.prepare(ids.size() * sizeof(T)));
    for (const TokenId id : ids) *out++ = static_cast<T>(id);
    data_.commit(reinterpret_cast<char*>(out));
  });
}

void ColumnBatch::end_row() {
  const std::size_t length = (data_.size() - row_start_) >> width_shift_;
  if (length > std::numeric_limits<std::int32_t>::max()) {
    throw std::length_error("a row can hold at most 2,147,483,647 values");
  }
  lengths_.push_back(static_cast<std::int32_t>(length));
  row_start_ = data_.size();
}

void ColumnBatch::spill_if_large(const Spill& spill) {
  if (data_.size() <= spill.bytes) return;
  if (spilled_ == 0) {
    static std::atomic<std::uint64_t> files = 0;
    spill_file_ = File::create(spill.folder / ("spill-" + std::to_string(files++)));
    std::filesystem::remove(spill_file_.path());
  }
  spill_file_.write_at(data_.view(), spilled_);
  spilled_ += data_.size();
  data_.clear();
  row_start_ = 0;
}

void ColumnBatch::read_spilled(FunctionRef<void(std::string_view)> take) const {
  constexpr std::size_t kBlockBytes = 1 << 20;
  Buffer<char> block;
  for (std::size_t done = 0; done < spilled_; done += block.size()) {
    block.resize(std::min(kBlockBytes, spilled_ - done));
    spill_file_.read_at({block.data(), block.size()}, done);
    take(block.view());
  }
}

void ColumnBatch::end_document() {
  document_sizes_.push_back(static_cast<std::int32_t>(lengths_.size() - rows_in_documents_));
  rows_in_documents_ = lengths_.size();
}

void ColumnBatch::rewind(const Mark& mark) {
  spilled_ = std::min(spilled_, mark.bytes);
  if (spilled_ == 0) spill_file_ = {};
  data_.resize(mark.bytes - spilled_);
  lengths_.resize(mark.rows);
  document_sizes_.resize(mark.documents);
  row_start_ = data_.size();
  rows_in_documents_ = mark.rows_in_documents;
}

}  // namespace tokenmill
