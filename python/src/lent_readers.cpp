#include "records/lent_readers.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include "base/printable.h"
#include "bindings.h"
#include "rows.h"
#include "tokenmill/error.h"

namespace tokenmill::python {
namespace {

/// Calls `call` with the module that does the work, and turns that module's errors into the engine's.
template <typename Call>
auto with_lent_module(Call call) {
  const nb::gil_scoped_acquire locked;
  const nb::module_ module = nb::module_::import_("tokenmill._build.lent_readers");
  try {
    return call(module);
  } catch (const nb::python_error& error) {
    if (!error.matches(module.attr("Unreadable"))) throw Error(nb::str(error.value()).c_str());
    const nb::object arguments = error.value().attr("args");
    const std::string cause = printable(nb::cast<std::string>(arguments[1]));
    if (!nb::cast<bool>(arguments[0])) throw BadRecord("unreadable_file", cause, "Unpack it first");
    BadRecord fault("damaged_file", cause, "Copy or download the file again");
    fault.lacks_end = true;
    throw std::move(fault);
  }
}

class ZipStream final : public ByteStream {
 public:
  explicit ZipStream(nb::object member) : member_(share(std::move(member))) {}

  std::size_t read(std::span<char> into) override {
    return with_lent_module([&](const nb::module_&) {
      const auto bytes = nb::cast<nb::bytes>(member_->attr("read")(into.size()));
      return std::string_view(bytes.c_str(), bytes.size()).copy(into.data(), into.size());
    });
  }

 private:
  std::shared_ptr<nb::object> member_;
};

ZipMember open_zip(const std::string& location) {
  return with_lent_module([&](const nb::module_& module) {
    const nb::object member = module.attr("ZipMember")(
        is_url(location) ? nb::cast(location) : nb::cast(std::filesystem::path(location)));
    return ZipMember{nb::cast<std::string>(member.attr("name")), std::make_unique<ZipStream>(member)};
  });
}

Json read_configs(std::string_view yaml) {
  return Json::parse(with_lent_module([&](const nb::module_& module) {
    return nb::cast<std::string>(module.attr("configs_as_json")(nb::bytes(yaml.data(), yaml.size())));
  }));
}

}  // namespace

void lend_readers() { lent_readers() = {open_zip, read_configs}; }

}  // namespace tokenmill::python
