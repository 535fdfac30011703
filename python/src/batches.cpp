#include "batches.h"

#include <nanobind/ndarray.h>

#include "store/dtype.h"

namespace tokenmill::python {
namespace {

nb::object value_of(const Array& array, nb::handle wrap) {
  return with_type(array.dtype, [&]<typename T>(T) -> nb::object {
    using Hold = std::shared_ptr<void>;
    const nb::capsule owner(new Hold(array.data),
                            [](void* hold) noexcept { delete static_cast<Hold*>(hold); });
    // A batch's only bytes are masks.
    const nb::dlpack::dtype type = array.dtype == Dtype::uint8 ? nb::dtype<bool>() : nb::dtype<T>();
    const nb::object numbers =
        nb::ndarray<nb::numpy>(array.data.get(), array.shape.size(), array.shape.data(), owner, nullptr, type)
            .cast();
    return wrap.is_none() ? numbers : wrap(numbers);
  });
}

nb::list values_of(const Texts& texts) {
  nb::list values;
  for (const std::string& value : texts.values) {
    const nb::str text(value.data(), value.size());
    if (texts.layout == ColumnLayout::text) {
      values.append(text);
    } else {
      values.append(value.empty() ? nb::none() : nb::module_::import_("json").attr("loads")(text));
    }
  }
  return values;
}

}  // namespace

BatchDict dict_of(const Batch& batch, nb::handle wrap) {
  nb::dict values;
  for (const Array& array : batch.arrays) values[array.name.c_str()] = value_of(array, wrap);
  for (const Texts& texts : batch.texts) values[texts.name.c_str()] = values_of(texts);
  return values;
}

}  // namespace tokenmill::python
