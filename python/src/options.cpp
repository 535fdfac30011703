// Converts Python's arguments to a build's options, by the types in their table.

#include <fmt/format.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "bindings.h"
#include "media.h"
#include "options/option.h"
#include "options/values.h"

namespace tokenmill::python {
namespace {

using namespace nb::literals;

/// One argument. Its errors start with its name.
class Argument {
 public:
  Argument(const Option& option, std::string_view name) : option_(option), name_(name) {}

  Json to_json(nb::handle value) const {
    const OptionType type = option_.field.type;
    if (type == OptionType::boolean)
      return value.is_none() && option_.default_value().is_null() ? Json() : Json(bool(nb::bool_(value)));
    if (type == OptionType::token_or_bool) {
      if (PyBool_Check(value.ptr())) return value.ptr() == Py_True;
      if (!nb::isinstance<nb::str>(value) || nb::len(value) == 0) refuse(value, "a token, True or False");
    }
    if (value.is_none()) return {};
    const bool is_text = nb::isinstance<nb::str>(value);
    switch (type) {
      case OptionType::path:
        if (!is_text && !nb::hasattr(value, "__fspath__")) refuse(value, "a str or a path");
        return bytes_of(call("os", "fsencode", value));
      case OptionType::choice:
        return choice(value);
      case OptionType::comma_list:
      case OptionType::texts:
        return texts(value);
      case OptionType::mapping:
      case OptionType::json_mapping:
        return mapping(value);
      case OptionType::size:
        return is_text ? parse_bytes(text(value)) : count(value, 1);
      case OptionType::count:
        return count(value, option_.details.min);
      case OptionType::fraction:
        if (double number = 0; nb::try_cast(value, number)) return number;
        refuse(value, "a number");
      case OptionType::dtype:
        return dtype(value);
      case OptionType::shard:
        if (!is_text && !(PySequence_Check(value.ptr()) && nb::len(value) == 2))
          refuse(value, "(i, n) or \"i/n\"");
        return is_text ? text(value) : fmt::format("{}/{}", count(value[0], 0), count(value[1], 0));
      default:
        // An empty text means the default, as None does.
        return text(value).empty() ? Json() : Json(text(value));
    }
  }

 private:
  static nb::object call(const char* module, const char* function, nb::handle value) {
    return nb::module_::import_(module).attr(function)(value);
  }
  static std::string bytes_of(nb::handle bytes) { return {PyBytes_AsString(bytes.ptr()), nb::len(bytes)}; }

  [[noreturn]] void refuse(nb::handle value, std::string_view expected,
                           nb::exception_type kind = nb::exception_type::type_error) const {
    throw nb::builtin_exception(
        kind, fmt::format("{} must be {}, not {}", name_, expected, nb::repr(value).c_str()).c_str());
  }

  std::string text(nb::handle value) const {
    std::string plain;
    if (!nb::try_cast(value, plain)) refuse(value, "a str");
    return plain;
  }

  std::string choice(nb::handle value) const {
    const std::vector<std::string> choices = option_.choices();
    std::string word;
    if (!nb::try_cast(value, word) || std::ranges::count(choices, word) == 0)
      refuse(value, "one of " + quote_list(choices), nb::exception_type::value_error);
    return word;
  }

  std::uint64_t count(nb::handle value, std::uint64_t min) const {
    if (!PyIndex_Check(value.ptr())) refuse(value, "an integer");
    std::uint64_t number = 0;
    const std::uint64_t max = option_.details.max;
    if (!nb::try_cast(nb::steal(PyNumber_Index(value.ptr())), number) || number < min || number > max)
      refuse(value, fmt::format("from {} to {}", min, max), nb::exception_type::value_error);
    return number;
  }

  /// One text stands for a list of one.
  Json texts(nb::handle value) const {
    Json::Array items;
    if (!nb::isinstance<nb::str>(value) && nb::hasattr(value, "__iter__")) {
      for (const nb::handle item : value)
        items.emplace_back(text(nb::hasattr(item, "__fspath__") ? call("os", "fspath", item) : item));
    } else if (option_.field.type == OptionType::comma_list) {
      for (const std::string& item : split_at(text(value), ',')) items.emplace_back(trim(item));
    } else {
      items.emplace_back(text(value));
    }
    return items;
  }

  Json mapping(nb::handle value) const {
    if (!nb::hasattr(value, "items")) refuse(value, "a mapping");
    Json members = Json::object();
    for (const nb::handle pair : value.attr("items")()) {
      const nb::object item = pair[1];
      members.set(
          text(nb::str(nb::object(pair[0]))),
          text(option_.field.type == OptionType::json_mapping ? call("json", "dumps", item) : nb::str(item)));
    }
    return members;
  }

  std::string dtype(nb::handle value) const try {
    return text(call("numpy", "dtype", value).attr("name"));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    refuse(value, "a NumPy type or its name, such as \"int32\"");
  }

  const Option& option_;
  std::string_view name_;
};

void set_option(BuildOptions& options, std::string_view name, nb::handle value, std::string_view called) {
  const Option& option = find_option(name);
  if (called.empty()) called = name;
  if (option.field.type == OptionType::tokenizer) {
    if (!value.is_none())
      options.input_tokenizer =
          nb::cast<Tokenizer>(nb::module_::import_("tokenmill._arguments").attr("loaded")(value, called));
  } else if (option.field.type == OptionType::hook) {
    if (!value.is_none()) std::tie(options.media_hook, options.chat.media_hook) = load_media_hook(value);
  } else {
    try {
      option.set(options, Argument(option, called).to_json(value));
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(fmt::format("{}: {}", called, error.what()));
    }
  }
}

}  // namespace

void bind_options(nb::module_& module) {
  nb::class_<BuildOptions>(module, "BuildOptions")
      .def(nb::init<>())
      .def("set", set_option, "name"_a, "value"_a.none(), "called"_a = "",
           "`called` names the argument in errors.");
  module.def(
      "option_defaults",
      [] {
        Json defaults;
        for (const OptionGroup& group : option_groups()) {
          for (const Option& row : group.options) {
            if (!row.help.empty()) defaults.set(row.name, row.default_value());
          }
        }
        return defaults.dump();
      },
      "As a JSON object.");
}

}  // namespace tokenmill::python
