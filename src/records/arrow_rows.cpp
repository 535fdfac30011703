#include "records/arrow_rows.h"

#include "records/arrow_value.h"

namespace tokenmill {
namespace {

void list_members(const ArrowSchema& schema, const std::string& path, std::vector<std::string>& names) {
  if (std::string_view(schema.format) != "+s") return names.push_back(path);
  for (const ArrowSchema* child : std::span(schema.children, static_cast<std::size_t>(schema.n_children))) {
    list_members(*child, path.empty() ? child->name : path + "." + child->name, names);
  }
}

}  // namespace

FieldPlace find_place(std::span<const std::string> names, std::string_view field) {
  FieldPlace place{find_column(names, field), ""};
  for (std::size_t dot = 0; place.column == names.size() && (dot = field.find('.', dot + 1)) != field.npos;)
    place = {find_column(names, field.substr(0, dot)), field.substr(dot + 1)};
  return place;
}

void ArrowRows::find_fields() {
  names_.clear();
  for (std::int64_t i = 0; i < batch_.schema->n_children; ++i)
    names_.emplace_back(batch_.schema->children[i]->name);
  places_.clear();
  std::vector<std::size_t> read;
  for (const Field& field : options_.fields) {
    places_.push_back(find_place(names_, field.name));
    read.push_back(places_.back().column);
  }
  others_ = other_columns(names_, read);
}

void ArrowRows::write_row(RowWriter& rows) {
  const ArrowValue row(*batch_.schema, *batch_.array, row_++);
  try {
    for (std::size_t i = 0; i < places_.size(); ++i) {
      if (options_.fields[i].name == kOtherFields) {
        rows.add({ValueKind::text, others_});
        continue;
      }
      const auto [column, path] = places_[i];
      const ArrowValue::Reading reading{options_.fields[i].is_loose, options_.replace_invalid};
      const Value found = column < names_.size()
                              ? row.member(static_cast<std::int64_t>(column)).find(path, reading, json_)
                              : Value{};
      if (found.kind == ValueKind::missing && options_.fields[i].required) {
        std::vector<std::string> present;
        list_members(*batch_.schema, "", present);
        throw missing_field(options_.fields[i], present);
      }
      rows.add(found);
    }
    rows.end_row();
  } catch (const BadRecord& fault) {
    rows.reject_row(fault);
  }
}

bool ArrowRows::read(RowWriter& rows) {
  while (!rows.full()) {
    if (batch_.array != nullptr && row_ < batch_.array->length) {
      write_row(rows);
      continue;
    }
    batch_ = next_batch();
    row_ = 0;
    if (batch_.array == nullptr) return false;
    find_fields();
  }
  return true;
}

}  // namespace tokenmill
