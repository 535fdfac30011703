#include "report/inspection.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "base/printable.h"
#include "base/text.h"
#include "base/utf8.h"
#include "options/option.h"
#include "report/funnel.h"
#include "store/metadata.h"
#include "store/view.h"

namespace tokenmill {
namespace {

constexpr std::size_t kTextBins = 12;
constexpr std::size_t kListedInputs = 3;
constexpr std::size_t kListedTokens = 20;

struct Inputs {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::vector<std::string> first;
};

Inputs inputs_of(const Dataset& dataset) {
  Inputs inputs;
  for_each_source(dataset, [&](const Source& source) {
    if (inputs.count++ < kListedInputs) inputs.first.push_back(utf8::replace_invalid(source.name));
    inputs.bytes += source.bytes;
  });
  return inputs;
}

void append_item(std::string& list, const std::string& item) { list += (list.empty() ? "" : ", ") + item; }

std::string describe_ids(const InspectedColumn& inspected, const std::vector<TokenId>& ids) {
  std::string list;
  for (const TokenId id : ids) append_item(list, inspected.describe(id));
  return list.empty() ? "nothing" : list;
}

/// Leaves out what is unset or off.
Json without_defaults(Json options) {
  for (const OptionGroup& group : option_groups()) {
    for (const Option& row : group.options) {
      if (options[row.name] == row.default_value()) options.erase(row.name);
    }
  }
  return options;
}

std::string list_settings(const Json& options) {
  std::string list;
  for (const auto& [name, value] : options.as_object()) {
    if (value.is_null() || value == Json(false) || value == Json("") || value == Json::array()) continue;
    std::string text = value.is_string() ? quote(value.as_string(), 40) : printable(value.dump());
    // A template is known by a hash, beside details that only --json needs.
    if (value.contains("xxh128"))
      text = value["name"].is_string() ? quote(value["name"].as_string(), 40)
                                       : "hash " + printable(value["xxh128"].string_or("")).substr(0, 8);
    append_item(list, printable(name) + (value == Json(true) ? "" : "=" + text));
  }
  return list;
}

/// How a calibration set was drawn. Null for any other kind.
Json recipe_of(const Manifest& manifest) {
  if (manifest.traits.row_type != RowType::sample || !manifest.build.is_object()) return {};
  Json recipe = manifest.build;
  for (const char* list : {"origins", "sources"}) recipe.erase(list);
  return recipe;
}

Json share(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0.0 : static_cast<double>(part) / static_cast<double>(whole);
}

Json lengths_to_json(const Statistics& statistics) {
  Json json = Json::object({{"mean", share(statistics.tokens, statistics.rows)}});
  for (const auto& [name, level] : kPercentiles) json.set(name, statistics.lengths.percentile(level));
  Json::Array bins, truncations;
  for (const LengthCounts::Bin& bin : statistics.lengths.histogram(kTextBins)) {
    bins.push_back(Json::object({{"from", bin.first}, {"to", bin.last}, {"rows", bin.rows}}));
  }
  for (const LengthCounts::Truncated& cut : statistics.lengths.truncations()) {
    truncations.push_back(Json::object({{"length", cut.limit}, {"rows", cut.rows}, {"tokens", cut.tokens}}));
  }
  json.set("histogram", std::move(bins));
  json.set("would_cut", std::move(truncations));
  return json;
}

/// The count of cut records is the build's, so it is no share of those that a selection has left.
bool has_lost_rows(const Dataset& dataset) {
  return std::ranges::any_of(manifest_of(dataset).history, [](const Json& step) {
    return step["operation"] != Json("append") && step["dropped"].is_object() &&
           !step["dropped"].as_object().empty();
  });
}

/// Null if it cannot be told.
Json truncated_share(const Inspection& inspection) {
  if (!inspection.record_counts) return {};
  const std::uint64_t cut = inspection.truncated_records();
  return cut != 0 && has_lost_rows(inspection.inspected.dataset) ? Json()
                                                                 : share(cut, inspection.record_counts->kept);
}

Json provenance_to_json(const Dataset& dataset) {
  const Manifest& manifest = manifest_of(dataset);
  if (metadata_of(dataset).is_pair()) return {};
  const Inputs inputs = inputs_of(dataset);
  const auto list = [](const auto& items) { return Json::Array(items.begin(), items.end()); };
  return Json::object(
      {{"kind", manifest.kind},
       {"tokenizer", manifest.tokenizer ? Json(manifest.tokenizer->name) : Json()},
       {"inputs",
        Json::object({{"count", inputs.count}, {"bytes", inputs.bytes}, {"first", list(inputs.first)}})},
       {"options", manifest.build["options"]},
       {"recipe", recipe_of(manifest)},
       {"history", manifest.history},
       {"added_ids",
        Json::object({{"prefix", list(manifest.added.prefix)}, {"suffix", list(manifest.added.suffix)}})},
       {"records", metadata_of(dataset).is_view() ? Json() : manifest.records}});
}

}  // namespace

Inspection::Inspection(InspectedColumn of, const ScanOptions& options)
    : inspected(std::move(of)),
      statistics(scan(inspected, options)),
      warnings(find_warnings(inspected, statistics)) {
  const Json& records = manifest_of(inspected.dataset).records;
  // Those of a view are the whole dataset's.
  if (!records.is_null() && !metadata_of(inspected.dataset).is_view())
    record_counts = RecordCounts::from_json(records);
}

std::optional<double> Inspection::bytes_per_token() const {
  if (!inspected.tokenizer || statistics.tokens == 0) return std::nullopt;
  const bool has_residues = manifest_of(inspected.dataset).traits.decoding == Decoding::residues;
  std::uint64_t bytes = 0;
  for (TokenId id = 0; id < statistics.token_counts.size(); ++id) {
    const std::uint64_t count = statistics.token_counts[id];
    if (count == 0 || inspected.is_special(id)) continue;
    const std::string text = inspected.bytes_of(id).value_or("");
    // A decoder may put spaces between residues, but a sequence has none.
    bytes += count * (has_residues ? trim(text) : text).size();
  }
  return share(bytes, statistics.tokens).as_number();
}

std::uint64_t Inspection::truncated_records() const {
  return record_counts && record_counts->counts.contains("cut") ? record_counts->counts.at("cut") : 0;
}

std::vector<TokenId> Inspection::ids_by_frequency() const {
  std::vector<TokenId> ids;
  for (TokenId id = 0; id < statistics.token_counts.size(); ++id) {
    if (statistics.token_counts[id] != 0) ids.push_back(id);
  }
  std::ranges::stable_sort(ids, std::greater(), [this](TokenId id) { return statistics.token_counts[id]; });
  return ids;
}

std::vector<Fact> Inspection::provenance() const {
  const DatasetMetadata& stored = metadata_of(inspected.dataset);
  const Manifest& manifest = stored.manifest;
  std::vector<Fact> facts{{"kind", stored.is_pair() ? "a Megatron pair, which does not say how it was built"
                                                    : printable(manifest.kind)}};
  if (const Inputs inputs = inputs_of(inspected.dataset); inputs.count != 0) {
    std::string paths;
    for (const std::string& path : inputs.first) append_item(paths, quote(path, PATH_MAX));
    facts.emplace_back(
        "inputs",
        fmt::format(
            "{}{}, {}", paths,
            inputs.count > kListedInputs ? " and " + with_commas(inputs.count - kListedInputs) + " more" : "",
            format_bytes(inputs.bytes)));
  }
  if (manifest.tokenizer) {
    facts.emplace_back("tokenizer", printable(manifest.tokenizer->name) + ", " +
                                        count_of(manifest.tokenizer->id_limit, "id"));
    if (manifest.traits.row_type == RowType::document || !manifest.added.prefix.empty() ||
        !manifest.added.suffix.empty()) {
      facts.emplace_back("added", fmt::format("before each document {}; after it {}",
                                              describe_ids(inspected, manifest.added.prefix),
                                              describe_ids(inspected, manifest.added.suffix)));
    }
  }
  if (manifest.build["options"].is_object())
    facts.emplace_back("options", list_settings(without_defaults(manifest.build["options"])));
  if (const Json recipe = recipe_of(manifest); !recipe.is_null())
    facts.emplace_back("drawn", list_settings(recipe));
  std::string columns;
  for (const Column& column : manifest.columns) {
    const bool is_text = column.layout == ColumnLayout::text || column.layout == ColumnLayout::json;
    append_item(columns,
                fmt::format("{} ({})", printable(column.name), is_text ? "text" : name_of(column.dtype)));
  }
  facts.emplace_back("columns", columns);
  return facts;
}

std::vector<Fact> Inspection::contents() const {
  const std::optional<double> bytes = bytes_per_token();
  std::string lengths;
  for (const auto& [name, level] : kPercentiles) {
    append_item(lengths, fmt::format("{} {}", name, with_commas(statistics.lengths.percentile(level))));
  }
  const std::string of_tokens = " of the tokens";
  std::vector<Fact> facts{
      {"rows", with_commas(statistics.rows) +
                   (metadata_of(inspected.dataset).is_view()
                        ? " in a view of " + with_commas(whole_of(inspected.dataset).size())
                        : "")},
      {"tokens",
       with_commas(statistics.tokens) + (bytes ? fmt::format(", {:.2f} bytes of text each", *bytes) : "")},
      {"lengths", lengths},
      {"trained", percent(trained_tokens(), statistics.tokens) + of_tokens},
      {"unknown", inspected.tokenizer
                      ? percent(occurrences(statistics, inspected.unknown), statistics.tokens) + of_tokens
                      : "cannot be told without the tokenizer"}};
  if (!record_counts) return facts;
  facts.emplace_back("cut", truncated_share(*this).is_null()
                                ? count_of(truncated_records(), "record") + ", before rows were left out"
                                : fmt::format("{} of {}", percent(truncated_records(), record_counts->kept),
                                              count_of(record_counts->kept, "kept record")));
  std::string reasons;
  for (const auto& [reason, dropped] : record_counts->dropped) {
    append_item(reasons, with_commas(dropped.count) + " " + printable(reason));
  }
  facts.emplace_back(
      "dropped",
      fmt::format("{} of {}{}", percent(record_counts->read() - record_counts->kept, record_counts->read()),
                  count_of(record_counts->read(), "record"), reasons.empty() ? "" : ": " + reasons));
  std::string counts;
  for (const auto& [name, count] : record_counts->counts)
    append_item(counts, printable(name) + " " + with_commas(count));
  if (!counts.empty()) facts.emplace_back("counted", counts);
  return facts;
}

Json to_json(const Inspection& inspection) {
  const auto& [inspected, statistics, warnings, record_counts] = inspection;
  Json::Array columns, frequent, faults;
  for (const Column& column : inspected.dataset.columns()) columns.emplace_back(column.name);
  const std::vector<TokenId> ids = inspection.ids_by_frequency();
  for (const TokenId id : std::span(ids).first(std::min(ids.size(), kListedTokens))) {
    const std::optional<std::string> bytes = inspected.bytes_of(id);
    frequent.push_back(Json::object({{"id", id},
                                     {"text", bytes ? Json(utf8::replace_invalid(*bytes)) : Json()},
                                     {"count", statistics.token_counts[id]}}));
  }
  for (const Warning& warning : warnings) {
    faults.push_back(Json::object({{"kind", warning.kind},
                                   {"message", warning.message},
                                   {"row", warning.row ? Json(*warning.row) : Json()}}));
  }
  const std::optional<double> bytes = inspection.bytes_per_token();
  const std::uint64_t unknown = occurrences(statistics, inspected.unknown);
  return Json::object(
      {{"path", utf8::replace_invalid(inspected.dataset.path().string())},
       {"built", provenance_to_json(inspected.dataset)},
       {"columns", columns},
       {"rows", statistics.rows},
       {"tokens", statistics.tokens},
       {"bytes_per_token", bytes ? Json(*bytes) : Json()},
       {"lengths", lengths_to_json(statistics)},
       {"shares", Json::object({{"trained", share(inspection.trained_tokens(), statistics.tokens)},
                                {"unknown", inspected.tokenizer ? share(unknown, statistics.tokens) : Json()},
                                {"cut", truncated_share(inspection)},
                                {"dropped", record_counts ? share(record_counts->read() - record_counts->kept,
                                                                  record_counts->read())
                                                          : Json()}})},
       {"duplicate_rows", statistics.duplicates.count},
       {"distinct_tokens", ids.size()},
       {"frequent_tokens", frequent},
       {"warnings", faults}});
}

std::string to_text(const Inspection& inspection) {
  constexpr std::uint64_t kBarCells = 36;
  std::string text;
  const auto add = [&](const Fact& fact) { text += fmt::format("{:10} {}\n", fact.first, fact.second); };
  add({"dataset", printable(inspection.inspected.dataset.path().string())});
  std::ranges::for_each(inspection.provenance(), add);
  std::ranges::for_each(history_facts(manifest_of(inspection.inspected.dataset)), add);
  text += '\n';
  std::ranges::for_each(inspection.contents(), add);

  const std::vector<LengthCounts::Bin> bins = inspection.statistics.lengths.histogram(kTextBins);
  if (!bins.empty()) text += fmt::format("\n{:>21} {:>11}\n", "length", "rows");
  for (const LengthCounts::Bin& bin : bins) {
    const std::uint64_t most = std::ranges::max(bins, {}, &LengthCounts::Bin::rows).rows;
    const std::string range =
        with_commas(bin.first) + (bin.last == bin.first ? "" : " - " + with_commas(bin.last));
    const std::string bar((bin.rows * kBarCells + most - 1) / most, '#');
    text += fmt::format("{:>21} {:>11}{}{}\n", range, with_commas(bin.rows), bar.empty() ? "" : " ", bar);
  }
  if (!inspection.warnings.empty()) text += '\n';
  for (const Warning& warning : inspection.warnings) {
    add({"warning", warning.message + (warning.row ? fmt::format(" (see --row {})", *warning.row) : "")});
  }
  return text;
}

}  // namespace tokenmill
