#include "curation.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "operations.h"
#include "options/shard.h"

namespace tokenmill::python {

void bind_curation(nb::module_& module) {
  using Inputs = std::vector<GivenDataset>;
  nb::class_<CurationJob>(module, "CurationJob")
      .def(
          "publish",
          [](const CurationJob& self, const Inputs& given, const std::filesystem::path& output,
             const std::optional<std::string>& shard, const Writing& writing) {
            return run_operation(given, output, writing, [&](const auto& inputs, const RewriteOptions& how) {
              return curation::publish_curation(
                  inputs, output, self.make, shard ? std::optional(parse_shard(*shard)) : std::nullopt, how);
            });
          },
          nb::arg("inputs"), nb::arg("output"), nb::arg("shard").none(), nb::arg("writing"))
      .def(
          "try_out",
          [](const CurationJob& self, const Inputs& given, std::optional<std::uint64_t> sample,
             const Writing& writing) {
            std::string result;
            with_rewrite_options(given, writing, [&](const auto& inputs, const RewriteOptions& how) {
              result = curation::try_curation(inputs, self.make,
                                              sample.value_or(curation::kDefaultSampleRows), how)
                           .dump();
            });
            return result;
          },
          nb::arg("inputs"), nb::arg("sample").none(), nb::arg("writing"));
}

}  // namespace tokenmill::python
