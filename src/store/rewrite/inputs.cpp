#include "store/rewrite/inputs.h"

#include <algorithm>
#include <utility>

#include "store/block_checksums.h"
#include "store/record_rows.h"
#include "store/verify.h"
#include "store/view.h"
#include "tokenmill/error.h"

namespace tokenmill {

RewriteInput::RewriteInput(const Member& member, std::uint64_t first_row,
                           std::vector<ProvenanceMerger::Shift> shifts)
    : member_(&member),
      first_row_(first_row),
      shifts_(std::move(shifts)),
      has_origins_(member.manifest.has_origins()) {
  const std::vector<Column>& columns = member.manifest.columns;
  const auto numbered = std::ranges::find(columns, member.manifest.numbered, &Column::name);
  if (numbered != columns.end()) numbered_column_ = numbered - columns.begin();
}

void RewriteInput::open(bool verify_all, const std::function<void()>& poll) {
  rows_ = member_->open();
  if (rows_->dataset() == nullptr) return;
  const DatasetMetadata& metadata = reader_.emplace(*rows_->dataset()).metadata();
  if (verify_all && !metadata.is_view()) {
    // A pair's ids may be any, and are checked when they are read.
    const std::uint64_t limit = metadata.id_limit.value_or(std::uint64_t{1} << 32);
    const auto faults = metadata.is_remote() ? verify_remote(*rows_->dataset(), limit, poll)
                                             : verify(metadata.path, limit, poll);
    if (!faults.empty()) throw DatasetError(faults[0]);
  } else if (!has_block_checksums(*rows_->dataset())) {
    check_checksums(*rows_->dataset(), poll);
  }
  if (!has_long_records(metadata.manifest)) return;
  const Dataset whole = whole_of(*rows_->dataset());
  starts_record_.resize(whole.size());
  // A record that has lost its first row has been counted as dropped, so no more than were kept may count.
  std::uint64_t records = 0;
  const std::uint64_t kept = metadata.manifest.records["kept"].as_count();
  for_each_record(DatasetReader(whole), poll,
                  [&](std::span<const std::uint64_t> rows) { starts_record_[rows[0]] = ++records <= kept; });
}

void RewriteInput::close() {
  starts_record_ = {};
  reader_.reset();
  rows_.reset();
}

std::uint64_t RewriteInput::origin(std::uint64_t row) const {
  auto [part, entry] = reader_->origin_entry(row);
  if (entry >> kOriginLineBits == 0)
    entry += shifts_[part].lines - member_->manifest.parts[part].lines_before;
  return entry + (shifts_[part].sources << kOriginLineBits);
}

bool RewriteInput::starts_record(std::uint64_t row) const {
  if (starts_record_.empty()) return true;
  const RowList* const listed = rows_in_whole(*rows_->dataset());
  return starts_record_[listed != nullptr ? (*listed)[row] : row];
}

std::uint64_t RewriteInput::bytes_per_row() const {
  constexpr std::uint64_t kOfTable = 1024;
  if (!reader_) return kOfTable;
  const Manifest& manifest = member_->manifest;
  std::uint64_t others = 0;
  for (std::size_t i = 1; i < manifest.columns.size(); ++i) others += manifest.column_bytes(i);
  return rows_->dataset()->tokens() * size_of(manifest.columns[0].dtype) /
             std::max<std::uint64_t>(1, member_->rows) +
         others / std::max<std::uint64_t>(1, manifest.rows());
}

}  // namespace tokenmill
