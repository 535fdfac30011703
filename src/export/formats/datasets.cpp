// The folder of `datasets`' save_to_disk: Arrow streams, and a little JSON.

#include <fmt/format.h>

#include "base/hash.h"
#include "export/format.h"
#include "export/formats/trainer_table.h"

namespace tokenmill::exporting {
namespace {

void write_saved_split(Job& job, const Split& split, const Table& table) {
  const auto name_of_shard = [](std::size_t number, std::size_t count) {
    return fmt::format("data-{:05}-of-{:05}.arrow", number, count);
  };
  const Json::Array hashes = job.for_each_shard(split, table.bytes_per_token(), [&](const Shard& shard) {
    return table.write(shard, job.folder_of(split) / name_of_shard(shard.number, shard.count), 1 << 18);
  });
  Json::Array files;
  for (std::size_t i = 0; i < hashes.size(); ++i)
    files.push_back(Json::object({{"filename", name_of_shard(i, hashes.size())}}));
  const Json state = Json::object({{"_data_files", files},
                                   {"_fingerprint", hash128(Json(hashes).dump()).substr(0, 16)},
                                   {"_format_columns", {}},
                                   {"_format_kwargs", Json::object()},
                                   {"_format_type", {}},
                                   {"_output_all_columns", false},
                                   {"_split", {}}});
  job.folder.write(job.folder_of(split) / "state.json", state.dump(2));
  // Each version of `datasets` names the features otherwise, and each can infer them.
  job.folder.write(job.folder_of(split) / "dataset_info.json", "{}");
}

std::string write_saved(Job& job) {
  const Table table = trainer_table(job);
  Json::Array names;
  for (const Split& split : job.splits) {
    write_saved_split(job, split, table);
    names.emplace_back(split.name());
  }
  if (job.has_named_splits) job.folder.write("dataset_dict.json", Json::object({{"splits", names}}).dump());
  job.folder.write("README.md", dataset_card(job, table, "load_from_disk", ""));
  return table_configuration(job, table, "load_from_disk");
}

}  // namespace

Format datasets_format() {
  return {"datasets", Format::all_columns, 512 * kMiB, kAnySize, table_sampling, write_saved};
}

}  // namespace tokenmill::exporting
