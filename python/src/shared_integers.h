#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "base/pages.h"

namespace tokenmill::python {

/// Lists share one object for each id, which is faster than making them and takes a fifth of the memory.
/// Like Python's own small integers, they lie in one array and are never freed. So an id gives its object's
/// address without a load, and the frequent ones share cache lines. All of it needs the GIL.
class SharedIntegers {
 public:
  static const SharedIntegers& all() {
    static const SharedIntegers* const integers = new SharedIntegers();
    return *integers;
  }

  void prefetch(std::uint32_t value) const { __builtin_prefetch(objects_ + value % kCount, 1); }

  /// Null if Python has no memory left.
  PyObject* new_reference(std::int64_t value) const {
    if (value < 0 || value >= kCount) return PyLong_FromLongLong(value);
    // A branch would often be mispredicted: commas and full stops have small ids.
    PyObject* const choices[] = {pythons_own_[std::min(value, kLastOwn)],
                                 reinterpret_cast<PyObject*>(objects_ + value)};
    PyObject* const object = choices[static_cast<int>(value > kLastOwn)];
    if (Py_TYPE(object) == nullptr) [[unlikely]] {
      PyObject* const model = PyLong_FromLongLong(value);
      if (model == nullptr) return nullptr;
      std::memcpy(object, model, PyLong_Type.tp_basicsize + PyLong_Type.tp_itemsize);
      Py_DECREF(model);
    }
    return Py_NewRef(object);
  }

 private:
  static constexpr std::int64_t kCount = 1 << 18;
  static_assert(kCount <= PyLong_BASE, "each must fit one digit");
  static constexpr std::int64_t kLastOwn = 256;

  SharedIntegers() {
    for (std::int64_t value = 0; value <= kLastOwn; ++value) pythons_own_[value] = PyLong_FromLongLong(value);
  }

  /// Each object is zeros until its first use.
  Pages pages_{kCount * sizeof(PyLongObject), Pages::Fill::zeros};
  PyLongObject* objects_ = static_cast<PyLongObject*>(pages_.data());
  std::array<PyObject*, kLastOwn + 1> pythons_own_{};
};

}  // namespace tokenmill::python
