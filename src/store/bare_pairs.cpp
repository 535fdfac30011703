#include "store/bare_pairs.h"

#include "base/access.h"
#include "io/read_scope.h"
#include "store/column_writer.h"
#include "store/dataset_reader.h"
#include "store/staging.h"

namespace tokenmill {

namespace fs = std::filesystem;

void write_pair(const Dataset& dataset, std::span<const DocumentRange> ranges, const fs::path& prefix,
                const std::function<void()>& poll) {
  constexpr std::size_t kBatchBytes = std::size_t{1} << 20;
  const DatasetReader reader(dataset);
  const Column ids{std::string(kInputIds), ColumnLayout::ragged, dataset.columns()[0].dtype};
  const Staging staging(resolve_output(prefix), poll);
  ColumnWriter writer(staging.folder(), staging.scratch(), ids);
  ColumnBatch batch(ids);
  for (const auto& [first, end, step] : ranges) {
    for (std::uint64_t document = first; document < end; document += step) {
      const std::uint64_t end_row = reader.document_start(document + 1);
      for (std::uint64_t row = reader.document_start(document); row < end_row; ++row) {
        const ReadScope scope;
        batch.append_bytes(reader.read_any_ids(row).bytes());
        batch.end_row();
      }
      batch.end_document();
      if (batch.data().size() < kBatchBytes) continue;
      writer.append(batch);
      batch.rewind({});
      reader.release();
      poll();
    }
  }
  writer.append(batch);
  Checksums unused;
  writer.finish(unused);
  writer.sync();
  staging.take_turn([&] { move_pair(staging.folder() / kInputIds, prefix); });
}

void move_pair(const fs::path& from, const fs::path& to) {
  for (const char* extension : {".bin", ".idx"})
    copy_access(to.string() + extension, from.string() + extension);
  fs::remove(to.string() + ".idx");
  for (const char* extension : {".bin", ".idx"})
    rename_path(from.string() + extension, to.string() + extension);
  File::open(fs::absolute(to).parent_path()).sync();
}

}  // namespace tokenmill
