#pragma once
// Each option of a build is defined once, as a row of a table. Its flag, the conversion of its Python
// argument and its place in the reuse key all follow from that row, and its default is that of its field.

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "tokenmill/build_options.h"

namespace tokenmill {

/// How users give a value. The comments say what a front end passes to Option::set.
enum class OptionType : std::uint8_t {
  boolean,  ///< True or false. Its flag takes no value, and has a "no-" form if the default is not false.
  text,     ///< A string.
  escaped_text,   ///< A string. On the command line, \n and the like stand for control characters.
  path,           ///< A string. Python also takes a path object.
  choice,         ///< One of Option::choices().
  texts,          ///< A list of strings. Its flag may be repeated.
  comma_list,     ///< The same, given as one text with commas.
  mapping,        ///< An object of strings. Its flag takes NAME=VALUE, and may be repeated.
  json_mapping,   ///< The same. Python's values become their JSON.
  count,          ///< An integer from the row's `min` to its `max`.
  size,           ///< A count of bytes, which may be given as "2G".
  fraction,       ///< A number, which the command line may give as "5%".
  dtype,          ///< A dtype's name.
  shard,          ///< A text such as "0/16". Python also takes a pair.
  token_or_bool,  ///< A string, true or false. It has a flag with a value, and a "no-" form.
  tokenizer,      ///< Nothing: each front end loads the tokenizer, or the hook, in its own way.
  hook,
};

/// Whether an option is a part of the key by which a dataset is reused.
enum class OptionKey : std::uint8_t {
  value,
  /// The option names something whose content the encoder or the pipeline adds to the key.
  content,
  /// It changes no row.
  none,
};

struct Option {
  /// In Python and in the manifest.
  std::string_view name;
  /// What the help calls the value, or its choices, as in "fail|skip". Empty for a switch.
  std::string_view value_name;
  /// Empty for an option that only tokenmill's own adapters set.
  std::string_view help;

  struct Field {
    OptionType type;
    std::function<Json(const BuildOptions&, const Option&)> get;
    /// Null means the default. Throws std::invalid_argument.
    std::function<void(BuildOptions&, const Json&, const Option&)> set;
  } field;

  struct Details {
    OptionKey key = OptionKey::value;
    std::uint64_t min = 0;
    std::uint64_t max = INT64_MAX;
    /// Unless it is the name with dashes.
    std::string_view flag{};
    /// For an option that has both forms of its flag: the help of the one with "no-".
    std::string_view negated_help{};
  } details{};

  /// With its two dashes.
  std::string flag() const;
  std::vector<std::string> choices() const;

  Json get(const BuildOptions& options) const { return field.get(options, *this); }
  void set(BuildOptions& options, const Json& value) const { field.set(options, value, *this); }
  Json default_value() const { return get({}); }
};

struct OptionGroup {
  /// The kind of data that the options are for. Empty for those of every build.
  std::string_view kind;
  std::vector<Option> options;
};

/// Those of every build come first.
std::span<const OptionGroup> option_groups();

/// Throws std::invalid_argument if there is none of that name.
const Option& find_option(std::string_view name);

/// The field that is named, or else the usual one of that kind of data. A chat has none.
std::string field_of(const BuildOptions& options);

/// The value of each option that is a part of the key, of every build and of `options.kind`.
Json describe_options(const BuildOptions& options);

/// Throws std::invalid_argument if an option of another kind than `options.kind` is set.
void check_options_fit_kind(const BuildOptions& options);

}  // namespace tokenmill
