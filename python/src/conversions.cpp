#include "conversions.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <limits>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/scratch.h"
#include "shared_integers.h"

namespace tokenmill::python {
namespace {

PyObject* checked(PyObject* created) {
  if (created == nullptr) throw nb::python_error();
  return created;
}

[[noreturn]] void throw_wrong_type(const std::string& place, const char* expected, nb::handle found) {
  throw nb::type_error((place + "expected " + expected + ", not " + Py_TYPE(found.ptr())->tp_name).c_str());
}

template <typename Make>
nb::list make_list(std::size_t size, const Make& new_item) {
  auto list = nb::steal<nb::list>(checked(PyList_New(static_cast<Py_ssize_t>(size))));
  for (std::size_t i = 0; i < size; ++i) PyList_SET_ITEM(list.ptr(), i, new_item(i));
  return list;
}

std::int64_t integer_of(nb::handle item) {
  const std::int64_t value = PyLong_AsLongLong(item.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

template <typename T>
bool read_as(const Py_buffer& view, Buffer<std::int64_t>& out) {
  if (view.itemsize != sizeof(T)) return false;
  std::int64_t* next = out.prepare(view.shape[0]);
  for (Py_ssize_t i = 0; i < view.shape[0]; ++i) {
    T value;
    std::memcpy(&value, static_cast<const char*>(view.buf) + i * view.strides[0], sizeof value);
    *next++ = static_cast<std::int64_t>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
  }
  out.commit(next);
  return true;
}

template <typename... Types>
bool read_as_any(const Py_buffer& view, Buffer<std::int64_t>& out) {
  return (read_as<Types>(view, out) || ...);
}

/// False for anything but a row of integers in the machine's byte order.
bool read_buffer(nb::handle array, Buffer<std::int64_t>& out) {
  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return false;
  }
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> held(&view, PyBuffer_Release);
  if (view.ndim != 1 || view.strides == nullptr || std::strlen(view.format) != 1) return false;
  if (std::strchr("bhilq", view.format[0]) != nullptr) {
    return read_as_any<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(view, out);
  }
  return std::strchr("?BHILQ", view.format[0]) != nullptr &&
         read_as_any<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(view, out);
}

}  // namespace

std::string_view text_of(nb::handle text, std::optional<std::size_t> item) {
  const auto place = [&] { return item ? "item " + std::to_string(*item) + " of the batch: " : ""; };
  if (!PyUnicode_Check(text.ptr())) throw_wrong_type(place(), "a str", text);
  Py_ssize_t size = 0;
  if (const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size)) {
    return {bytes, static_cast<std::size_t>(size)};
  }
  if (PyErr_ExceptionMatches(PyExc_UnicodeEncodeError) == 0) throw nb::python_error();
  const nb::python_error error;
  throw std::invalid_argument(
      place() + "character " + std::to_string(integer_of(nb::getattr(error.value(), "start"))) +
      " of the text is a lone surrogate, which is not Unicode text\n"
      "  Decode the source with errors=\"replace\", or use text.encode(errors=\"replace\").decode().");
}

nb::tuple items_of(nb::handle iterable, const char* expected) {
  PyObject* object = iterable.ptr();
  if (PyUnicode_Check(object) || PyBytes_Check(object) || PyDict_Check(object) ||
      (Py_TYPE(object)->tp_iter == nullptr && PySequence_Check(object) == 0)) {
    throw_wrong_type("", expected, iterable);
  }
  return nb::steal<nb::tuple>(checked(PySequence_Tuple(object)));
}

void read_integers(nb::handle integers, Buffer<std::int64_t>& out) {
  PyObject* object = integers.ptr();
  if (PyLong_Check(object)) return out.push_back(integer_of(integers));
  if (!PyList_Check(object) && !PyTuple_Check(object) && !PyBytes_Check(object)) {
    if (read_buffer(integers, out)) return;
    if (nb::hasattr(integers, "detach")) {
      return read_integers(integers.attr("detach")().attr("cpu")().attr("numpy")(), out);
    }
    if (nb::hasattr(integers, "tolist")) return read_integers(integers.attr("tolist")(), out);
  }
  for (const nb::handle item : items_of(integers, "integers")) out.push_back(integer_of(item));
}

void read_ids(nb::handle ids, Buffer<TokenId>& out) {
  Scratch<std::int64_t> values;
  read_integers(ids, *values);
  TokenId* next = out.prepare(values->size());
  for (const std::int64_t value : *values) {
    if (value < 0) {
      throw std::invalid_argument(std::to_string(value) +
                                  " is not a token id\n  Leave out ignored labels first: ids[ids >= 0].");
    }
    *next++ = std::min<std::int64_t>(value, std::numeric_limits<TokenId>::max());
  }
  out.commit(next);
}

nb::list list_of(std::span<const TokenId> ids) {
  // Counting a reference misses the processor's cache, and later loads wait for that store. So the objects
  // are fetched ahead, by a loop that stores nothing.
  constexpr std::size_t kAtOnce = 64;
  const SharedIntegers& shared = SharedIntegers::all();
  return make_list(ids.size(), [&](std::size_t i) {
    if (i % kAtOnce == 0) {
      for (const TokenId id : ids.subspan(i, std::min(kAtOnce, ids.size() - i))) shared.prefetch(id);
    }
    return checked(shared.new_reference(ids[i]));
  });
}

nb::object to_python(IntegerRows rows, bool as_array, bool are_pairs) {
  if (as_array && rows.is_rectangular()) {
    const std::size_t shape[] = {rows.size(), rows.longest() / (are_pairs ? 2 : 1), 2};
    using Values = Buffer<std::int64_t>;
    auto values = std::make_unique<Values>(std::move(rows.values));
    if (values->empty()) values->prepare(1);
    const nb::capsule owner(values.get(), [](void* owned) noexcept { delete static_cast<Values*>(owned); });
    return nb::ndarray<nb::numpy, std::int64_t>(values.release()->data(), are_pairs ? 3 : 2, shape, owner)
        .cast();
  }
  const SharedIntegers& shared = SharedIntegers::all();
  return make_list(rows.size(), [&](std::size_t row) {
    const std::span<const std::int64_t> values = rows[row];
    const auto single = [&](std::size_t i) { return checked(shared.new_reference(values[i])); };
    const auto pair = [&](std::size_t i) {
      return nb::make_tuple(nb::steal(single(2 * i)), nb::steal(single(2 * i + 1))).release().ptr();
    };
    return (are_pairs ? make_list(values.size() / 2, pair) : make_list(values.size(), single))
        .release()
        .ptr();
  });
}

std::function<void()> signal_poll() {
  // Taking the GIL from a busy thread costs 5 ms, so it is not done for every task.
  using Clock = std::chrono::steady_clock;
  return [last = Clock::now()]() mutable {
    if (Clock::now() - last < std::chrono::milliseconds(50)) return;
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    last = Clock::now();
  };
}

}  // namespace tokenmill::python
