#include "export/export.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "base/utf8.h"
#include "export/format.h"
#include "options/values.h"
#include "sampling/numbers.h"
#include "store/metadata.h"
#include "store/one_vocabulary.h"
#include "store/row_source.h"

namespace tokenmill {
namespace {

using exporting::Format;
using exporting::Job;
using exporting::Sampling;

std::array<Format, 9> all_formats() {
  using namespace exporting;
  return {datasets_format(),  parquet_format(), nanogpt_format(), llmc_format(),  olmo_format(),
          datatrove_format(), mds_format(),     litdata_format(), bridge_format()};
}

void check_options(const ExportOptions& options, const Format& format) {
  require(
      format.choose_sampling != nullptr || !exporting::is_sampling_given(options),
      fmt::format("{} holds ids end to end, and its reader cuts them: it takes no ‹--length› or ‹--layout›",
                  format.name));
  require(options.length.value_or(1) >= 1 && options.length.value_or(1) <= INT32_MAX,
          "‹--length› must be from 1 to 2^31 - 1");
  require(options.shard_bytes != 0, "‹--shard-size› must be above 0");
  require(!options.shard_bytes || format.max_shard_bytes != 0,
          fmt::format("{} has one file for each split, and takes no ‹--shard-size›", format.name));
  require(options.shard_bytes.value_or(0) <= format.max_shard_bytes,
          fmt::format("‹--shard-size› must be {} at most for {}", format_bytes(format.max_shard_bytes),
                      format.name));
}

/// Names become those of files, and parts of the trainers' patterns for them.
void check_alike(const std::vector<NamedDataset>& datasets) {
  require(!datasets.empty(), "there is no dataset to export");
  const auto is_plain = [](unsigned char c) { return c < 0x80 && (std::isalnum(c) != 0 || c == '_'); };
  std::vector<Dataset> all;
  for (const auto& [split, dataset] : datasets) {
    if (!std::ranges::all_of(split, is_plain) || (split.empty() && datasets.size() > 1)) {
      throw Error("trainers cannot have a split named " + quote(split),
                  "Name it with letters, digits and underscores. If these are shards, merge them first.");
    }
    check_holds_ids(dataset);
    if (dataset.columns() != datasets[0].dataset.columns()) {
      throw Error(fmt::format("the splits {} and {} have different columns", datasets[0].split, split),
                  "Export each by itself.");
    }
    all.push_back(dataset);
  }
  check_one_vocabulary(all);
}

Sampling loaders_sampling(const ExportOptions& options, const Dataset& dataset) {
  Sampling sampling{options.layout, options.length};
  if (sampling.layout == BatchLayout::automatic)
    sampling.layout = is_plain_text(dataset) ? BatchLayout::windows : BatchLayout::padded;
  if (sampling.layout != BatchLayout::padded && !sampling.length) sampling.length = LoaderOptions().length;
  return sampling;
}

void fit_to_format(Job& job, const Format& format, const Dataset& dataset) {
  if (format.choose_sampling != nullptr)
    job.sampling = format.choose_sampling(job, dataset, loaders_sampling(job.options, dataset));
  const bool is_table = format.holds == Format::all_columns;
  if (is_table && exporting::keeps_rows_whole(job.sampling, dataset)) return;
  const std::string holder = is_table ? "samples that are not whole rows" : std::string(format.name);
  const std::vector<std::string> names = exporting::leave_out(job.columns, dataset, is_table, holder);
  if (!names.empty()) job.notes.push_back(holder + " cannot hold these columns: " + quote_list(names));
  if (format.holds == Format::ids && job.columns.labels) {
    throw Error(fmt::format("the readers of {} take no labels, and would train on every token", format.name),
                "Export it to datasets, parquet, olmo, mds or bridge.");
  }
}

/// The trainers that read tables train every token alike, and say nothing.
void check_weights_are_wanted(const Job& job, const Dataset& dataset) {
  for (const std::size_t column : job.columns.others) {
    if (job.options.columns || manifest_of(dataset).roles[column] != ColumnRole::weights) continue;
    const std::string name = printable(dataset.columns()[column].name);
    throw Error("TRL and its like would train without " + name,
                "Serve the dataset with tokenmill.Loader, or pass ‹--columns " + name +
                    "› if your own loss applies it.");
  }
}

void add_splits(Job& job, std::vector<NamedDataset>& datasets, ExportResult& result) {
  job.has_named_splits = !datasets[0].split.empty();
  for (auto& [name, dataset] : datasets) {
    const exporting::Split& split =
        job.splits.emplace_back(name.empty() ? "train" : name, std::move(dataset), job.sampling,
                                job.columns.others, [&job] { job.poll(); });
    const std::uint64_t tokens = split.dataset().tokens();
    if (split.tokens() != 0) {
      result.splits.push_back(
          {split.name(), split.dataset().size(), split.size(), split.tokens(), tokens - split.tokens()});
    } else if (tokens != 0) {
      throw Error(fmt::format("{} has {}, which fill no window of {}", split.name(),
                              count_of(tokens, "token"), with_commas(job.sampling.length.value_or(0))),
                  "Lower ‹--length›.");
    } else {
      job.notes.push_back(split.name() + " has no token, and is not written");
      job.splits.pop_back();
    }
  }
  if (job.splits.empty()) throw Error("there is no token to export");
  if (job.train().name() != "train")
    job.notes.push_back("no split is named train, so the trainer's lines train on " + job.train().name());
}

}  // namespace

std::vector<std::string> export_format_names() {
  std::vector<std::string> names;
  for (const Format& format : all_formats()) names.emplace_back(format.name);
  return names;
}

BatchLayout parse_layout(std::string_view name) {
  return static_cast<BatchLayout>(parse_choice(name, {"windows", "padded", "packed"}));
}

std::vector<NamedDataset> open_named_datasets(const std::string& location) {
  std::vector<NamedDataset> datasets;
  for (const auto& [split, rows] : open_splits(location)) datasets.push_back({split, *rows->dataset()});
  return datasets;
}

ExportResult export_datasets(std::vector<NamedDataset> datasets, const std::filesystem::path& output,
                             const ExportOptions& options) {
  const Format format = all_formats().at(parse_choice(options.format, export_format_names()));
  check_options(options, format);
  check_alike(datasets);
  exporting::Folder folder(output, [&] {
    if (options.progress) options.progress({});
  });
  Job job(options, folder);
  job.shard_bytes = options.shard_bytes.value_or(format.shard_bytes);
  for (const NamedDataset& each : datasets)
    job.columns = exporting::choose_columns(each.dataset, options.columns);
  if (!job.columns.unwanted.empty())
    job.notes.push_back("these columns say what to train, and are left out as asked: " +
                        quote_list(job.columns.unwanted));
  fit_to_format(job, format, datasets[0].dataset);
  check_weights_are_wanted(job, datasets[0].dataset);

  ExportResult result;
  add_splits(job, datasets, result);
  result.configuration = format.write(job);
  result.bytes = folder.publish(format.name);
  result.output = output;
  result.format = format.name;
  result.notes = std::move(job.notes);
  return result;
}

Json ExportResult::to_json(std::string (*spell)(std::string_view)) const {
  Json counts = Json::object();
  for (const Split& split : splits) {
    counts.set(split.name, Json::object({{"rows", split.rows},
                                         {"samples", split.samples},
                                         {"tokens", split.tokens},
                                         {"left_over_tokens", split.left_over_tokens}}));
  }
  Json spelled = Json::array();
  for (const std::string& note : notes) spelled.push_back(spell(note));
  return Json::object({{"output", utf8::replace_invalid(output.string())},
                       {"rows", splits.front().rows},
                       {"tokens", splits.front().tokens},
                       {"format", format},
                       {"bytes", bytes},
                       {"splits", counts},
                       {"notes", spelled},
                       {"configuration", configuration}});
}

}  // namespace tokenmill
