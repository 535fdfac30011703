#include "rows.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include "base/ascii.h"
#include "base/printable.h"
#include "base/utf8.h"
#include "records/arrow_rows.h"
#include "tokenmill/error.h"

namespace tokenmill::python {
namespace {

nb::object next_of(nb::handle iterator) {
  nb::object item = nb::steal(PyIter_Next(iterator.ptr()));
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return item;
}

nb::list names_of(const ReadOptions& options) {
  nb::list names;
  for (const Field& field : options.fields) names.append(field.name);
  return names;
}

/// Users' iterators may be bound to their thread, as a database cursor is, and only the main one sees Ctrl-C.
void run_locked(ReadControl* control, const std::function<void()>& task) {
  const auto locked = [&] {
    const nb::gil_scoped_acquire lock;
    task();
  };
  control != nullptr ? control->run_on_calling_thread(locked) : locked();
}

class PythonBatches final : public ArrowRows {
 public:
  /// `open` returns the iterator and the count of rows, and perhaps a function for limit_to(). With a
  /// control, the iterator is the user's.
  PythonBatches(const ReadOptions& options, ReadControl* control, const std::function<nb::object()>& open)
      : ArrowRows(options), control_(control) {
    run([&] {
      const nb::object opened = open();
      batches_ = share(nb::iter(opened[0]));
      total_rows_ = nb::cast<std::uint64_t>(opened[1]);
      if (nb::len(opened) > 2) limit_ = share(opened[2]);
    });
  }

  std::uint64_t total_rows() const override { return total_rows_; }

  std::uint64_t limit_to(std::uint64_t first, std::uint64_t end) override {
    std::uint64_t start = 0;
    if (limit_) run([&] { start = nb::cast<std::uint64_t>((*limit_)(first, end)); });
    return start;
  }

 private:
  Batch next_batch() override {
    Batch next;
    run([&] {
      capsules_.reset();
      const nb::object batch = next_of(*batches_);
      if (!batch.is_valid()) return;
      capsules_ = share(batch.attr("__arrow_c_array__")());
      next = {static_cast<ArrowSchema*>(nb::cast<nb::capsule>((*capsules_)[0]).data("arrow_schema")),
              static_cast<ArrowArray*>(nb::cast<nb::capsule>((*capsules_)[1]).data("arrow_array"))};
    });
    return next;
  }

  void run(const std::function<void()>& task) {
    run_locked(control_, [&] {
      try {
        task();
      } catch (const nb::python_error& error) {
        if (control_ == nullptr && error.matches(nb::module_::import_("tokenmill").attr("Error")))
          throw Error(nb::str(error.value()).c_str());
        if (!error.matches(nb::module_::import_("tokenmill._build.arrow").attr("DamagedTable"))) throw;
        throw BadRecord("damaged_file", printable(nb::str(error.value()).c_str()),
                        "Copy or download the file again");
      }
    });
  }

  ReadControl* control_;
  std::shared_ptr<nb::object> batches_;
  std::shared_ptr<nb::object> limit_;
  /// They own the batch that is being read.
  std::shared_ptr<nb::object> capsules_;
  std::uint64_t total_rows_ = 0;
};

nb::object member_in_any_case(const nb::object& dict, std::string_view name) {
  for (const auto [key, value] : nb::borrow<nb::dict>(dict)) {
    if (PyUnicode_Check(key.ptr()) && PyUnicode_IS_ASCII(key.ptr()) &&
        equal_in_any_case(nb::borrow<nb::str>(key).c_str(), name))
      return nb::borrow(value);
  }
  return {};
}

class PythonItems final : public RowStream {
 public:
  PythonItems(const std::shared_ptr<nb::object>& items, const ReadOptions& options, ReadControl& control)
      : fields_(options.fields), control_(control) {
    run_locked(&control_, [&] { items_ = share(nb::iter(*items)); });
  }

  bool read(RowWriter& rows) override {
    bool more = true;
    run_locked(&control_, [&] {
      const nb::module_ helpers = nb::module_::import_("tokenmill._build.items");
      while (more && !rows.full()) {
        const nb::object item = next_of(*items_);
        more = item.is_valid();
        try {
          if (more) write_row(item, helpers, rows);
        } catch (const BadRecord& fault) {
          rows.reject_row(fault);
        }
      }
    });
    return more;
  }

 private:
  void write_row(const nb::object& item, const nb::module_& helpers, RowWriter& rows) const {
    const bool is_dict = PyDict_CheckExact(item.ptr());
    const bool is_record = is_dict || (!PyUnicode_Check(item.ptr()) && nb::hasattr(item, "keys"));
    for (const Field& field : fields_) {
      if (field.name == kOtherFields) {
        rows.add({ValueKind::text, is_record ? other_keys(item) : ""});
        continue;
      }
      nb::object value =
          is_dict ? nb::borrow(PyDict_GetItemString(item.ptr(), field.name.c_str())) : nb::object();
      if (!is_record && &field == fields_.data()) value = item;
      if (!value.is_valid() && is_dict && field.is_loose && field.name.find('.') == std::string::npos) {
        value = member_in_any_case(item, field.name);
      } else if (!value.is_valid() && is_record) {
        if (const nb::object found = helpers.attr("find")(item, field.name); nb::len(found) != 0)
          value = found[0];
      }
      if (value.is_valid()) {
        add(field, value, helpers, rows);
      } else if (field.required) {
        std::vector<std::string> present;
        for (const nb::handle key : is_record ? item.attr("keys")() : nb::list())
          present.emplace_back(bytes_of(nb::str(key)).c_str());
        throw missing_field(field, present);
      } else {
        rows.add({});
      }
    }
    rows.end_row();
  }

  std::string other_keys(const nb::object& item) const {
    std::string others;
    for (const nb::handle key : item.attr("keys")()) {
      const std::string name = bytes_of(nb::str(key)).c_str();
      const auto asks_for_it = [&](const Field& field) {
        return field.name == name || field.name.starts_with(name + ".") ||
               (field.is_loose && equal_in_any_case(field.name, name));
      };
      if (std::ranges::none_of(fields_, asks_for_it)) others.append(name).push_back('\0');
    }
    return utf8::replace_invalid(others);
  }

  /// Lone surrogates pass, for the parser to report. Unlike PyUnicode_AsUTF8, this leaves no copy in the
  /// string.
  static nb::bytes bytes_of(nb::handle text) {
    PyObject* bytes = PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogatepass");
    if (bytes == nullptr) throw nb::python_error();
    return nb::steal<nb::bytes>(bytes);
  }

  static void add(const Field& field, const nb::object& value, const nb::module_& helpers, RowWriter& rows) {
    const bool is_text = PyUnicode_Check(value.ptr()) || PyBytes_Check(value.ptr());
    const nb::object text = is_text ? value : helpers.attr("to_json")(value);
    if (text.is_none()) {
      throw BadRecord("wrong_type", "the field " + quote(field.name) + " holds the type " +
                                        quote(nb::str(helpers.attr("unfit_type")(value)).c_str()) +
                                        ", which has no form in JSON");
    }
    const nb::bytes bytes = PyBytes_Check(text.ptr()) ? nb::borrow<nb::bytes>(text) : bytes_of(text);
    const std::string_view view(bytes.c_str(), bytes.size());
    // A date, a path or a decimal is the text that spells it.
    if (!is_text && kind_of_json(view) == ValueKind::text)
      return add(field, nb::module_::import_("json").attr("loads")(text), helpers, rows);
    rows.add({is_text ? ValueKind::text : kind_of_json(view), view});
  }

  std::shared_ptr<nb::object> items_;
  std::span<const Field> fields_;
  ReadControl& control_;
};

}  // namespace

std::shared_ptr<nb::object> share(nb::object object) {
  return {new nb::object(std::move(object)), [](const nb::object* held) {
            const nb::gil_scoped_acquire locked;
            delete held;
          }};
}

TableOpener table_opener() {
  return [](const std::string& path, InputFormat format, const ReadOptions& options) {
    return std::make_unique<PythonBatches>(options, nullptr, [&] {
      const char* const reader = format == InputFormat::parquet ? "read_parquet" : "read_arrow";
      const nb::object file = is_url(path) ? nb::cast(path) : nb::cast(std::filesystem::path(path));
      return nb::module_::import_("tokenmill._build.arrow").attr(reader)(file, names_of(options));
    });
  };
}

Input input_of_items(std::string name, nb::object items) {
  return {std::move(name), Input::Kind::rows, 0,
          [items = share(std::move(items))](const ReadOptions& options, ReadControl& control) {
            return std::make_unique<PythonItems>(items, options, control);
          }};
}

Input input_of_batches(std::string name, nb::object open) {
  return {std::move(name), Input::Kind::rows, 0,
          [open = share(std::move(open))](const ReadOptions& options, ReadControl& control) {
            return std::make_unique<PythonBatches>(options, &control,
                                                   [&] { return (*open)(names_of(options)); });
          }};
}

}  // namespace tokenmill::python
