#include "export/formats/trainer_table.h"

#include <algorithm>
#include <cstring>

#include "export/arrow_columns.h"
#include "export/format.h"

namespace tokenmill::exporting {
namespace {

using Sample = std::span<const RowSpan>;

/// A column that is not for each token is there only where samples are whole rows.
Cell cell_of(const Split& split, const RowSpan& span, std::size_t column, bool per_token) {
  return per_token ? split.read(span, column) : split.reader().read(span.row, column);
}

void append_ones(std::size_t count, Bytes& out) { out.commit(std::fill_n(out.prepare(count), count, 1)); }

Table::Append as_int32(const Dataset& dataset, std::size_t column, bool ignores_first = false) {
  return [=, per_token = is_per_token(dataset, column)](const Split& split, Sample sample, Bytes& out) {
    for (const RowSpan& span : sample) {
      const std::size_t start = out.size();
      append_integers(split, span.row, cell_of(split, span, column, per_token), Dtype::int32, out);
      if (ignores_first && out.size() != start) std::memcpy(&out[start], &kIgnoreIndex, sizeof(kIgnoreIndex));
    }
  };
}

void add_stored(Table& table, const Job& job, std::size_t position) {
  const Column& column = job.dataset().columns()[position];
  const ColumnRole role = manifest_of(job.dataset()).roles[position];
  if (is_ids(role) || is_labels(role))
    return table.add(column.name, Dtype::int32, as_int32(job.dataset(), position));
  // Given a mask, transformers would let packed rows attend to each other.
  if (role == ColumnRole::attention_mask && job.sampling.layout == BatchLayout::packed) return;
  std::vector<Dataset> datasets;
  datasets.reserve(job.splits.size());
  for (const Split& split : job.splits) datasets.push_back(split.dataset());
  const bool per_token = is_per_token(job.dataset(), position);
  table.add_field(arrow_field(datasets, position, [&] { job.poll(); }), column.dtype,
                  [=](const Split& split, Sample sample, Bytes& out) {
                    for (const RowSpan& span : sample)
                      out.append(cell_of(split, span, position, per_token).bytes());
                  });
}

void add_attention_mask(Table& table, const std::string& name, std::size_t ids) {
  if (table.has(name)) return;
  table.add(name, Dtype::int8, [ids](const Split& split, Sample sample, Bytes& out) {
    for (const RowSpan& span : sample)
      append_ones(ids == 0 ? span.size : split.reader().size(span.row, ids), out);
  });
}

/// Where a row's first trained token is.
std::uint64_t prompt_size(const Split& split, std::uint64_t row, std::size_t labels) {
  const Cell cell = split.reader().read(row, labels);
  thread_local Bytes bytes;
  bytes.clear();
  append_integers(split, row, cell, Dtype::int32, bytes);
  const std::span numbers(reinterpret_cast<const std::int32_t*>(bytes.data()), cell.size);
  return std::ranges::find_if(numbers, [](std::int32_t label) { return label != kIgnoreIndex; }) -
         numbers.begin();
}

/// KTO estimates a divergence from each prompt with the answer of the row before it.
void add_mismatched_answers(Table& table, std::size_t labels) {
  const auto add = [&](const char* name, std::size_t column, Dtype dtype) {
    table.add(name, dtype, [=](const Split& split, Sample sample, Bytes& out) {
      const DatasetReader& reader = split.reader();
      const std::uint64_t row = sample[0].row;
      const std::uint64_t before = (row == 0 ? reader.rows() : row) - 1;
      for (const Cell& cell : {reader.read(row, column, 0, prompt_size(split, row, labels)),
                               reader.read(before, column, prompt_size(split, before, labels))}) {
        dtype == Dtype::int8 ? append_ones(cell.size, out) : append_integers(split, row, cell, dtype, out);
      }
    });
  };
  add("kl_input_ids", 0, Dtype::int32);
  add("kl_labels", labels, Dtype::int32);
  add("kl_attention_mask", 0, Dtype::int8);
}

/// LLaMA-Factory's names.
void add_preference_columns(Table& table, const Columns& columns) {
  if (columns.desirable && columns.labels) {
    add_mismatched_answers(table, *columns.labels);
    table.add_field(arrow_field({"kto_tags", ColumnLayout::fixed}, "bool"), Dtype::uint8,
                    [column = *columns.desirable](const Split& split, Sample sample, Bytes& out) {
                      out.append(split.reader().read(sample[0].row, column).bytes());
                    });
  }
  for (const char* name : {"images", "videos", "audios"})
    table.add_field(arrow_field({name, ColumnLayout::fixed}, "null"), Dtype::uint8,
                    [](const Split&, Sample, Bytes&) {});
}

}  // namespace

Sampling table_sampling(const Job& job, const Dataset& /*dataset*/, Sampling asked) {
  return is_sampling_given(job.options) ? asked : Sampling();
}

Table trainer_table(Job& job) {
  const Dataset& dataset = job.dataset();
  const Columns& columns = job.columns;
  const bool is_packed = job.sampling.layout == BatchLayout::packed;
  // The chosen side of pairs, when it is exported alone, is data for fine-tuning.
  const bool is_half =
      !columns.rejected_ids && std::ranges::count(manifest_of(dataset).roles, ColumnRole::rejected_ids) != 0;
  const std::string ids = is_half ? std::string(kInputIds) : dataset.columns()[0].name;
  const std::string labels = companion_name(ids, kLabels);

  Table table(job);
  table.add(ids, Dtype::int32, as_int32(dataset, 0));
  if (columns.labels || (is_packed && is_plain_text(dataset))) {
    table.add(labels, Dtype::int32, as_int32(dataset, columns.labels.value_or(0), is_packed));
  } else if (is_plain_text(dataset)) {
    table.repeat_first(labels);
  }
  for (const std::size_t position : columns.others) add_stored(table, job, position);
  if (is_packed) {
    table.add("seq_lengths", Dtype::int32, [](const Split&, Sample sample, Bytes& out) {
      for (const RowSpan& span : sample) append_number(out, span.size);
    });
    return table;
  }
  add_attention_mask(table, companion_name(ids, kAttentionMask), 0);
  if (const auto rejected = columns.rejected_ids)
    add_attention_mask(table, companion_name(dataset.columns()[*rejected].name, kAttentionMask), *rejected);
  if (columns.rejected_ids || columns.desirable) add_preference_columns(table, columns);
  return table;
}

}  // namespace tokenmill::exporting
