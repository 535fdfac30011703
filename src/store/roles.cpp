#include "store/roles.h"

#include <algorithm>

#include "store/label_column.h"
#include "store/manifest.h"
#include "store/media_column.h"
#include "store/residue_text.h"

namespace tokenmill {
namespace {

/// Whether the user had a field of this name stored, as NAME, NAME? or NAME:TYPE.
bool is_kept_field(const Manifest& manifest, std::string_view name) {
  const Json& kept = manifest.build["options"]["keep"];
  return kept.is_array() && std::ranges::any_of(kept.as_array(), [&](const Json& field) {
           return field.is_string() &&
                  field.as_string().substr(0, field.as_string().find_first_of(":?")) == name;
         });
}

ColumnRole infer_role(const Manifest& manifest, const Column& column) {
  const std::string& name = column.name;
  if (manifest.kind == "protein" && name == kHeaderColumn) return ColumnRole::header;
  if (manifest.kind == "chat" && column.layout == ColumnLayout::json && name.ends_with(kMediaColumn) &&
      !is_kept_field(manifest, name))
    return ColumnRole::media;
  if (column.layout != ColumnLayout::ragged) return ColumnRole::other;
  if (name == "rejected_input_ids") return ColumnRole::rejected_ids;
  if (name == "rejected_labels") return ColumnRole::rejected_labels;
  if (name.ends_with(kInputIds)) return ColumnRole::ids;
  if (name.ends_with(kLabels)) return ColumnRole::labels;
  if (name.ends_with("loss_scale")) return ColumnRole::weights;
  if (name.ends_with(kAttentionMask)) return ColumnRole::attention_mask;
  if (manifest.kind == "prompt" && name.ends_with("predict_mask")) return ColumnRole::predict_mask;
  if (name == kCaseColumn && column.index == kInputIds) return ColumnRole::letter_case;
  return ColumnRole::other;
}

DatasetTraits infer_traits(std::string_view kind) {
  if (kind.empty() || kind == "text") return {};
  if (kind == "calibration") return {.row_type = RowType::sample};
  if (kind == "protein") return {RowType::example, true, Decoding::residues, 12};
  // Chats and prompts store several numbers for each id, and hold a rendered copy of the record.
  return {.row_type = RowType::example, .memory_cost = 40};
}

}  // namespace

void complete_roles(Manifest& manifest) {
  if (manifest.roles.empty()) {
    manifest.traits = infer_traits(manifest.kind);
    for (const Column& column : manifest.columns) manifest.roles.push_back(infer_role(manifest, column));
  }
  manifest.roles.resize(manifest.columns.size(), ColumnRole::other);
  if (!manifest.roles.empty()) manifest.roles[0] = ColumnRole::ids;
  // A field that the user kept says so as well as the encoder's own column does.
  const auto flag = std::ranges::find(manifest.columns, Column{"label", ColumnLayout::fixed, Dtype::uint8});
  if (flag != manifest.columns.end() && std::ranges::count(manifest.roles, ColumnRole::labels) != 0)
    manifest.roles[flag - manifest.columns.begin()] = ColumnRole::desirable;
}

std::string companion_name(std::string_view ids_name, std::string_view companion) {
  const std::size_t prefix = ids_name.ends_with(kInputIds) ? ids_name.size() - kInputIds.size() : 0;
  return std::string(ids_name.substr(0, prefix)).append(companion);
}

bool has_media(const Manifest& manifest) {
  // A row without media holds "[]". The build's counts will not do: they stay with the train split.
  constexpr std::uint64_t kEmptyListBytes = 2;
  for (std::size_t i = 0; i < manifest.roles.size(); ++i) {
    if (manifest.roles[i] == ColumnRole::media &&
        manifest.column_bytes(i) > kEmptyListBytes * manifest.rows())
      return true;
  }
  return false;
}

}  // namespace tokenmill
