#include "curation.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "conversions.h"
#include "curation/decontaminate/decontaminate.h"
#include "operations.h"
#include "options/shard.h"
#include "rows.h"

namespace tokenmill::python {

void bind_curation(nb::module_& module) {
  using Given = std::vector<GivenDataset>;
  nb::class_<CurationJob>(module, "CurationJob")
      .def(
          "publish",
          [](const CurationJob& self, const Given& given, const std::filesystem::path& output,
             const std::optional<std::string>& shard, const Writing& writing) {
            return run_operation(given, output, writing, [&](const auto& inputs, const RewriteOptions& how) {
              return curation::publish_curation(
                  inputs, output, self.make, shard ? std::optional(parse_shard(*shard)) : std::nullopt, how);
            });
          },
          nb::arg("inputs"), nb::arg("output"), nb::arg("shard").none(), nb::arg("writing"))
      .def(
          "try_out",
          [](const CurationJob& self, const Given& given, std::optional<std::uint64_t> sample,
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
  module.def("bytes_to_curate", [](const Given& given, const std::filesystem::path& output) {
    std::uint64_t bytes = 0;
    with_rewrite_options(given, {}, [&](const auto& inputs, const RewriteOptions& /*how*/) {
      bytes = curation::bytes_to_share(inputs, output);
    });
    return bytes;
  });
  module.def(
      "decontamination", [](const Inputs& inputs, const Inputs& previews, std::vector<std::string> fields,
                            const BuildOptions& reading, std::uint64_t ngram, double min_overlap) {
        const curation::ItemInputs against{inputs.list, previews.list, std::move(fields), reading,
                                           table_opener()};
        const nb::gil_scoped_release unlocked;
        return CurationJob{curation::make_decontamination(against, {ngram, min_overlap}, signal_poll())};
      });
}

}  // namespace tokenmill::python
