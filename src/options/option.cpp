#include "options/option.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "base/printable.h"
#include "base/require.h"
#include "options/values.h"

namespace tokenmill {

std::string Option::flag() const {
  if (!details.flag.empty()) return std::string(details.flag);
  std::string dashed = "--" + std::string(name);
  std::ranges::replace(dashed, '_', '-');
  return dashed;
}

std::vector<std::string> Option::choices() const { return split_at(value_name, '|'); }

const Option& find_option(std::string_view name) {
  for (const OptionGroup& group : option_groups()) {
    const auto found = std::ranges::find(group.options, name, &Option::name);
    if (found != group.options.end()) return *found;
  }
  throw std::invalid_argument("there is no option " + quote(name));
}

std::string field_of(const BuildOptions& options) {
  if (!options.field.empty() || options.kind == "chat") return options.field;
  return options.kind == "protein" ? "sequence" : "text";
}

Json describe_options(const BuildOptions& options) {
  Json values = Json::object();
  for (const auto& [kind, rows] : option_groups()) {
    if (!kind.empty() && kind != options.kind) continue;
    for (const Option& row : rows) {
      if (row.details.key == OptionKey::value) values.set(row.name, row.get(options));
    }
  }
  return values;
}

void check_options_fit_kind(const BuildOptions& options) {
  const auto is_default = [&](const Option& row) { return row.get(options) == row.default_value(); };
  for (const auto& [kind, rows] : option_groups()) {
    require(kind.empty() || kind == options.kind || std::ranges::all_of(rows, is_default),
            fmt::format("the options for {0}s need ‹--as {0}›", kind));
  }
}

}  // namespace tokenmill
