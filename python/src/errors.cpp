#include <exception>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <system_error>

#include "bindings.h"
#include "options/references.h"
#include "tokenmill/error.h"

namespace tokenmill::python {
namespace {

/// Never released: an exception may be translated until the interpreter ends.
struct ErrorTypes {
  nb::handle base, data, tokenizer, dataset;
};

nb::object owned(PyObject* created) {
  if (created == nullptr) throw nb::python_error();
  return nb::steal(created);
}

nb::handle define(nb::module_& module, const char* name, nb::handle base, const char* doc) {
  // The public name is what tracebacks show and what pickle looks up.
  const std::string public_name = std::string("tokenmill.") + name;
  nb::object type = owned(PyErr_NewExceptionWithDoc(public_name.c_str(), doc, base.ptr(), nullptr));
  module.attr(name) = type;
  return type.release();
}

/// A message may quote bytes that are not UTF-8, and must still arrive.
nb::object text_object(std::string_view text) {
  return owned(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

nb::object message_of(const std::exception& error) { return text_object(spelled_as_keywords(error.what())); }

nb::object file_name(const std::string& path) {
  if (path.empty()) return nb::none();
  return owned(PyUnicode_DecodeFSDefaultAndSize(path.data(), static_cast<Py_ssize_t>(path.size())));
}

void set_error(const nb::object& error) { PyErr_SetObject(error.type().ptr(), error.ptr()); }

void translate(const std::exception_ptr& thrown, void* payload) {
  const ErrorTypes& types = *static_cast<const ErrorTypes*>(payload);
  // Calling OSError picks the subclass that belongs to the error number.
  const nb::handle os_error(PyExc_OSError);
  try {
    std::rethrow_exception(thrown);
  } catch (const DataError& error) {
    const nb::object translated = types.data(message_of(error));
    translated.attr("file") = file_name(error.file());
    if (error.line() != 0) translated.attr("line") = error.line();
    set_error(translated);
  } catch (const TokenizerError& error) {
    set_error(types.tokenizer(message_of(error)));
  } catch (const DatasetError& error) {
    set_error(types.dataset(message_of(error)));
  } catch (const Error& error) {
    set_error(types.base(message_of(error)));
  } catch (const std::filesystem::filesystem_error& error) {
    set_error(os_error(error.code().value(), error.code().message().c_str(), file_name(error.path1()),
                       nb::none(), file_name(error.path2())));
  } catch (const std::system_error& error) {
    set_error(os_error(error.code().value(), message_of(error)));
  } catch (const std::invalid_argument& error) {
    set_error(nb::handle(PyExc_ValueError)(message_of(error)));
  } catch (const std::out_of_range& error) {
    set_error(nb::handle(PyExc_IndexError)(message_of(error)));
  }
}

}  // namespace

void bind_errors(nb::module_& module) {
  static ErrorTypes types;
  types.base = define(module, "Error", PyExc_Exception, "The base of tokenmill's own errors.");
  types.data = define(module, "DataError", types.base,
                      "Input that cannot be read or encoded.\n\n"
                      "`file` names it. `line` counts from 1, and is None for the file as a whole.");
  types.data.attr("file") = nb::none();
  types.data.attr("line") = nb::none();
  types.tokenizer = define(module, "TokenizerError", types.base,
                           "A tokenizer that cannot be found, read or reproduced exactly.");
  types.dataset = define(module, "DatasetError", types.base,
                         "A dataset that is damaged, incomplete or of an unknown version.");
  nb::register_exception_translator(translate, &types);
}

}  // namespace tokenmill::python
