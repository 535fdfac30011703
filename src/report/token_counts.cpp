#include "report/token_counts.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/printable.h"
#include "base/text.h"
#include "base/utf8.h"
#include "report/length_counts.h"

namespace tokenmill {
namespace {

Json figures_to_json(const TokenCount::Figures& figures) {
  const RecordCounts& records = figures.records;
  LengthCounts counts;
  std::uint64_t all_rows = 0;
  for (const auto& [length, rows] : figures.lengths) {
    counts.add(length, rows);
    all_rows += rows;
  }
  Json lengths;
  for (const auto& [name, level] : kPercentiles) lengths.set(name, counts.percentile(level));
  // The bytes are those of whole texts, so the tokens that a limit has cut count too.
  const auto cut = records.counts.find("cut_tokens");
  const auto tokens = static_cast<double>(records.tokens + (cut == records.counts.end() ? 0 : cut->second));
  return Json::object({{"documents", records.kept},
                       {"rows", all_rows},
                       {"tokens", records.tokens},
                       {"bytes", records.text_bytes},
                       {"bytes_per_token", static_cast<double>(records.text_bytes) / std::max(tokens, 1.0)},
                       {"lengths", std::move(lengths)},
                       {"records", records.to_json()}});
}

/// The name comes last, where its width does not matter.
std::vector<std::string> cells_of(const TokenCount::Figures& figures, const std::string& name) {
  const Json json = figures_to_json(figures);
  std::vector<std::string> cells{with_commas(json["documents"].as_count()),
                                 with_commas(json["tokens"].as_count()),
                                 fmt::format("{:.2f}", json["bytes_per_token"].as_number())};
  for (const auto& [level, length] : json["lengths"].as_object())
    cells.push_back(with_commas(length.as_count()));
  cells.push_back(printable(name));
  return cells;
}

}  // namespace

Json to_json(std::span<const TokenCount> counts) {
  Json all = Json::array();
  for (const TokenCount& count : counts) {
    Json json = Json::object({{"tokenizer", utf8::replace_invalid(count.tokenizer)}});
    const Json total = figures_to_json(count.total);
    for (const auto& [name, value] : total.as_object()) json.set(name, value);
    Json splits = Json::object();
    for (const auto& [name, figures] : count.splits)
      splits.set(utf8::replace_invalid(name), figures_to_json(figures));
    json.set("splits", std::move(splits));
    all.push_back(std::move(json));
  }
  return all;
}

std::string to_text(std::span<const TokenCount> counts) {
  std::vector<std::vector<std::string>> table{{"documents", "tokens", "bytes/token"}};
  for (const auto& [name, level] : kPercentiles) table[0].emplace_back(name);
  table[0].emplace_back("tokenizer");
  for (const TokenCount& count : counts) {
    table.push_back(cells_of(count.total, count.tokenizer));
    for (const auto& [name, figures] : count.splits) table.push_back(cells_of(figures, "  " + name));
  }
  std::vector<std::size_t> widths(table[0].size() - 1);
  for (const auto& cells : table) {
    for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string text;
  for (const auto& cells : table) {
    for (std::size_t i = 0; i < widths.size(); ++i) text += fmt::format("{:>{}}  ", cells[i], widths[i]);
    text += cells.back() + "\n";
  }
  return text;
}

}  // namespace tokenmill
