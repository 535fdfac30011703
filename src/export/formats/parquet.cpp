// Parquet files as the hub lays them out, with a card that names each split's.

#include <fmt/format.h>

#include "base/hash.h"
#include "export/format.h"
#include "export/formats/trainer_table.h"

namespace tokenmill::exporting {
namespace {

std::string write_parquet(Job& job) {
  const Table table = trainer_table(job);
  std::string files;
  Hasher content;
  for (const Split& split : job.splits) {
    const Json hashes = job.for_each_shard(split, table.bytes_per_token(), [&](const Shard& shard) {
      const std::string name =
          fmt::format("data/{}-{:05}-of-{:05}.parquet", split.name(), shard.number, shard.count);
      return table.write(shard, name, 1 << 20);
    });
    content.update(hashes.dump());
    files += fmt::format("  - split: \"{0}\"\n    path: data/{0}-*\n", split.name());
  }
  // load_dataset() keys its cache by the folder's name and these lines, and not by the files. Without the
  // hash it would serve an earlier export.
  const std::string configs = fmt::format(
      "configs:\n- config_name: default\n  description: content {}\n  data_files:\n{}", content.hex(), files);
  job.folder.write("README.md", dataset_card(job, table, "load_dataset", configs));
  return table_configuration(job, table, "load_dataset");
}

}  // namespace

Format parquet_format() {
  return {"parquet", Format::all_columns, 256 * kMiB, kAnySize, table_sampling, write_parquet};
}

}  // namespace tokenmill::exporting
