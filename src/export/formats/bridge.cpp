// Megatron-Bridge's and NeMo's packed SFT: Parquet with one pack in each row.

#include <fmt/format.h>

#include <cstring>

#include "base/require.h"
#include "export/format.h"
#include "export/formats/table.h"

namespace tokenmill::exporting {
namespace {

Sampling bridge_sampling(const Job& job, const Dataset& /*dataset*/, Sampling asked) {
  require(job.options.layout == BatchLayout::automatic || asked.layout == BatchLayout::packed,
          "bridge holds packs, so the only layout is packed; to pretrain, give Megatron the dataset itself");
  return {BatchLayout::packed, asked.length ? asked.length : LoaderOptions().length};
}

Table bridge_table(Job& job) {
  using Pack = std::span<const RowSpan>;
  Table table(job);
  table.add("input_ids", Dtype::int32,
            [](const Split& split, Pack pack, Bytes& out) { append_ids(split, pack, Dtype::int32, out); });
  // Each entry says whether the next token of its row is trained.
  table.add("loss_mask", Dtype::int8, [&job](const Split& split, Pack pack, Bytes& out) {
    for (const RowSpan& span : pack) {
      append_mask(split, span, job.columns.labels, out);
      char* const mask = out.end() - span.size;
      std::memmove(mask, mask + 1, span.size - 1);
      mask[span.size - 1] = 0;
    }
  });
  table.add("seq_start_id", Dtype::int32, [](const Split&, Pack pack, Bytes& out) {
    std::uint32_t start = 0;
    for (const RowSpan& span : pack) append_number(out, std::exchange(start, start + span.size));
  });
  return table;
}

std::string write_bridge(Job& job) {
  const Table table = bridge_table(job);
  for (const Split& split : job.splits) {
    job.for_each_shard(split, table.bytes_per_token(), [&](const Shard& shard) {
      // The reader decodes a whole row group for each pack that it draws, so they are small.
      return table.write(shard, fmt::format("{}/{:05}.idx.parquet", split.name(), shard.number), 1 << 18);
    });
  }
  std::string lines = fmt::format(
      "# Megatron-Bridge\nspecs = PackedSequenceSpecs(\n    packed_sequence_size={},\n"
      "    packed_train_data_path={},\n",
      job.sampling.length.value_or(0), job.quoted(job.train().name()));
  if (job.validation() != nullptr)
    lines += fmt::format("    packed_val_data_path={},\n", job.quoted(job.validation()->name()));
  return lines + ")\n";
}

}  // namespace

Format bridge_format() {
  return {"bridge", Format::labels, 128 * kMiB, kAnySize, bridge_sampling, write_bridge};
}

}  // namespace tokenmill::exporting
