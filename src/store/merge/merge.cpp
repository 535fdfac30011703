#include "store/merge/merge.h"

#include <algorithm>

#include "base/printable.h"
#include "store/dataset_writer.h"
#include "store/merge/ledger.h"
#include "store/remote/mirror.h"
#include "store/stored_dataset.h"
#include "store/verify.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

constexpr std::size_t kBatchBytes = std::size_t{1} << 20;

bool has_origins(const Member& member) {
  const auto has_them = [](const Part& part) { return part.rows == 0 || part.files.contains(kOriginFile); };
  return !member.manifest.parts.empty() && std::ranges::all_of(member.manifest.parts, has_them);
}

class Merger {
 public:
  Merger(const Staging& staging, const Manifest& manifest, bool with_origins,
         const std::function<void()>& poll)
      : writer(staging, manifest.columns), with_origins_(with_origins), poll_(poll) {
    for (const Column& column : manifest.columns) batch_.emplace_back(column);
  }

  /// Document by document, since a foreign pair may have several rows in each, or none.
  void add(const StoredPart& part, Ledger::Shift shift) {
    const PairIndex& index = *part.columns[0].index();
    std::size_t bytes = 0;
    for (std::uint64_t document = 0; document < index.documents(); ++document) {
      for (std::uint64_t row = index.boundary(document); row < index.boundary(document + 1); ++row) {
        bytes += add_row(part, row);
        if (with_origins_) add_origin(part, row, shift);
      }
      batch_[0].end_document();
      if (bytes < kBatchBytes && document + 1 < index.documents()) continue;
      writer.append(batch_, origins_.span());
      for (ColumnBatch& column : batch_) column.rewind({});
      for (const ColumnReader& column : part.columns) column.release();
      origins_.clear();
      bytes = 0;
      poll_();
    }
  }

  DatasetWriter writer;

 private:
  std::size_t add_row(const StoredPart& part, std::uint64_t row) {
    std::size_t bytes = sizeof(std::uint64_t);
    for (std::size_t i = 0; i < batch_.size(); ++i) {
      const ColumnReader& column = part.columns[i];
      const std::string_view cell =
          column.is_numbered(row) ? bytes_of<std::int64_t>({&rows_, 1}) : column.cell(row).bytes();
      batch_[i].append_bytes(cell);
      batch_[i].end_row();
      bytes += cell.size();
    }
    ++rows_;
    return bytes;
  }

  void add_origin(const StoredPart& part, std::uint64_t row, Ledger::Shift shift) {
    std::uint64_t entry = part.origin_entry(row);
    if (entry >> kOriginLineBits == 0) entry += shift.lines - part.lines_before;
    origins_.push_back(entry + (shift.sources << kOriginLineBits));
  }

  bool with_origins_;
  const std::function<void()>& poll_;
  RowBatch batch_;
  Buffer<std::uint64_t> origins_;
  std::int64_t rows_ = 0;
};

}  // namespace

Manifest merge_into(Staging& staging, std::span<const std::string> inputs,
                    const std::function<void()>& poll) {
  const std::vector<Member> members = read_members(inputs);
  staging.clear();
  Merger merger(staging, members[0].manifest, std::ranges::all_of(members, has_origins), poll);
  Ledger ledger([&](std::string_view lines) { merger.writer.add_dropped(lines); });
  std::vector<std::vector<Ledger::Shift>> shifts;
  shifts.reserve(members.size());
  for (const Member& member : members) shifts.push_back(ledger.add(member));
  Manifest manifest = ledger.finish(members);
  for (const Source& source : ledger.sources()) merger.writer.add_source(source);

  for (std::size_t i = 0; i < members.size(); ++i) {
    const std::string& location = members[i].location;
    const bool is_borrowed = is_url(location) && !std::filesystem::exists(mirror_of(location));
    const Dataset dataset = Dataset::open(location);
    const StoredDataset& stored = dataset.stored();
    if (stored.manifest.dump() != members[i].manifest.dump())
      throw DatasetError(printable(shown_location(location)) + " was replaced during the merge",
                         "Merge again.");
    // New checksums must not come to vouch for damaged bytes. A pair's ids may be any, and are checked when
    // read.
    if (const auto faults = verify(stored.path, stored.id_limit.value_or(std::uint64_t{1} << 32), poll);
        !faults.empty())
      throw DatasetError(faults[0]);
    if (i == 0) merger.writer.copy_tokenizer(stored);
    for (std::size_t part = 0; part < stored.parts.size(); ++part)
      merger.add(*stored.parts[part], shifts[i][part]);
    if (is_borrowed) remove_dataset(stored.path);
  }
  merger.writer.finish(std::move(manifest));
  return *manifest_at(staging.folder());
}

}  // namespace tokenmill
