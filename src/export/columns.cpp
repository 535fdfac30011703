#include "export/columns.h"

#include <algorithm>
#include <stdexcept>

#include "base/printable.h"
#include "base/text.h"
#include "store/dataset_reader.h"
#include "store/metadata.h"
#include "tokenmill/error.h"

namespace tokenmill::exporting {
namespace {

void check_names(const Dataset& dataset, const std::vector<std::string>& wanted) {
  std::vector<std::string> names;
  for (const Column& column : dataset.columns()) names.push_back(column.name);
  for (const std::string& name : wanted) {
    if (std::ranges::count(names, name) == 0)
      throw std::invalid_argument("there is no column " + quote(name) + ", only " + quote_list(names));
  }
}

bool changes_training(const Manifest& manifest, std::size_t column) {
  const ColumnRole role = manifest.roles[column];
  return is_labels(role) || role == ColumnRole::rejected_ids || role == ColumnRole::weights ||
         role == ColumnRole::predict_mask ||
         (manifest.traits.row_type == RowType::example && manifest.columns[column].name == "label" &&
          std::ranges::none_of(manifest.roles, is_labels));
}

void refuse_bad_answers(const Dataset& dataset, std::size_t desirable) {
  const DatasetReader reader(dataset);
  for (std::uint64_t row = 0; row < reader.rows(); ++row) {
    if (reader.read(row, desirable).bytes()[0] != 0) continue;
    throw Error("row " + std::to_string(row) +
                    " is a bad answer, and without its label would be trained as a good one",
                "Leave ‹--columns› out, or build without ‹--unpaired›, which keeps only the good answers.");
  }
}

}  // namespace

bool is_per_token(const Dataset& dataset, std::size_t column) {
  return column == 0 || dataset.columns()[column].index == dataset.columns().front().name;
}

Columns choose_columns(const Dataset& dataset, const std::optional<std::vector<std::string>>& wanted) {
  const Manifest& manifest = manifest_of(dataset);
  if (has_media(manifest)) {
    throw Error("the rows have images, videos or sounds, whose tokens would be trained without them",
                "Serve them with tokenmill.Loader, or give the trainer the raw records.");
  }
  if (wanted) check_names(dataset, *wanted);
  Columns columns;
  for (std::size_t i = 1; i < manifest.columns.size(); ++i) {
    const Column& column = manifest.columns[i];
    const ColumnRole role = manifest.roles[i];
    if (role == ColumnRole::labels && !columns.labels && is_per_token(dataset, i)) {
      columns.labels = i;
      continue;
    }
    if (role == ColumnRole::media) continue;
    const bool is_desirable = columns.labels && role == ColumnRole::desirable;
    const bool is_preference =
        is_desirable || role == ColumnRole::rejected_ids || role == ColumnRole::rejected_labels;
    // Naming a further column must not turn preferences into data for fine-tuning.
    if (wanted && (is_preference ? wanted->empty() : std::ranges::count(*wanted, column.name) == 0)) {
      if (is_desirable) refuse_bad_answers(dataset, i);
      if (changes_training(manifest, i)) columns.unwanted.push_back(column.name);
      continue;
    }
    columns.others.push_back(i);
    if (role == ColumnRole::rejected_ids) columns.rejected_ids = i;
    if (role == ColumnRole::rejected_labels) columns.rejected_labels = i;
    if (is_desirable) columns.desirable = i;
  }
  return columns;
}

std::vector<std::string> leave_out(Columns& columns, const Dataset& dataset, bool keeps_per_token,
                                   const std::string& holder) {
  if (columns.rejected_ids || columns.desirable) {
    throw Error(holder + " cannot hold preference data",
                "Export whole rows with ‹--to datasets›, or train with tokenmill.trl.");
  }
  std::vector<std::string> names;
  std::erase_if(columns.others, [&](std::size_t i) {
    if (keeps_per_token && is_per_token(dataset, i)) return false;
    const std::string& name = dataset.columns()[i].name;
    if (changes_training(manifest_of(dataset), i)) {
      throw Error(holder + " cannot hold the column " + quote(name) + ", which says what to train",
                  "Export whole rows with ‹--to datasets›, or do without it: ‹--columns ''›.");
    }
    names.push_back(name);
    return true;
  });
  return names;
}

}  // namespace tokenmill::exporting
