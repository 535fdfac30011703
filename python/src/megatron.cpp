#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "batches.h"
#include "sampling/megatron/gpt_samples.h"
#include "sampling/megatron/rank_batches.h"
#include "sampling/prefetcher.h"
#include "store/one_vocabulary.h"

namespace tokenmill::python {
namespace {

using namespace nb::literals;
using Count = std::uint64_t;
using Range = std::pair<Count, Count>;
using Cache = std::optional<std::filesystem::path>;

template <typename Owner>
auto view(std::span<const std::uint32_t> (Owner::*numbers)() const) {
  return [numbers](const Owner& self) {
    const std::span viewed = (self.*numbers)();
    return nb::ndarray<nb::numpy, const std::uint32_t, nb::ndim<1>>(viewed.data(), {viewed.size()});
  };
}

std::vector<std::optional<Range>> split_rows(std::string_view split, Count rows, bool legacy) {
  std::vector<std::optional<Range>> ranges;
  for (const auto& range : (legacy ? legacy_splits : core_splits)(split, rows)) {
    ranges.push_back(range ? std::optional(Range(range->first, range->end)) : std::nullopt);
  }
  return ranges;
}

/// One rank's batches, made ahead on threads.
class GptBatches {
 public:
  GptBatches(GptSamples samples, RankBatches steps, std::optional<unsigned> threads)
      : samples_(std::move(samples)), steps_(std::move(steps)) {
    const auto make = [this](Count step) -> std::optional<Batch> {
      if (step >= steps_.size()) return std::nullopt;
      return samples_.gather(steps_.at(step));
    };
    prefetcher_.emplace(make, threads, samples_.item_bytes() * steps_.micro_batch());
  }

  /// It must not be called again after the end or an error, nor by two threads at once.
  std::optional<BatchDict> next(nb::handle wrap) {
    std::optional<Batch> batch;
    {
      const nb::gil_scoped_release unlocked;
      batch = prefetcher_->next();
    }
    return batch ? std::optional(dict_of(*batch, wrap)) : std::nullopt;
  }

 private:
  GptSamples samples_;
  RankBatches steps_;
  std::optional<Prefetcher> prefetcher_;
};

void bind_indices(nb::module_& module) {
  module.def("check_one_vocabulary", check_one_vocabulary, nb::call_guard<nb::gil_scoped_release>());
  module.def("split_rows", split_rows, "split"_a, "rows"_a, "legacy"_a);
  module.def("normalized", [](const std::vector<double>& weights) { return normalized(weights); });

  nb::class_<GptIndex>(module, "GptIndex")
      .def(
          "__init__",
          [](GptIndex* self, const Dataset& dataset, Range rows, Count length, std::optional<Count> samples,
             std::uint32_t seed, bool extra_token, bool keep_partial, const Cache& cache) {
            const nb::gil_scoped_release unlocked;
            new (self) GptIndex(dataset, {{rows.first, rows.second},
                                          length,
                                          samples,
                                          seed,
                                          extra_token,
                                          keep_partial,
                                          cache.value_or("")});
          },
          "dataset"_a, "rows"_a, "length"_a, "samples"_a.none(), "seed"_a, "extra_token"_a, "keep_partial"_a,
          "cache"_a.none())
      .def_prop_ro("tokens", &GptIndex::tokens)
      .def_prop_ro("document_index", view(&GptIndex::document_index))
      .def_prop_ro("sample_index", view(&GptIndex::sample_index))
      .def_prop_ro("shuffle_index", view(&GptIndex::shuffle_index));

  nb::class_<Blend>(module, "Blend")
      .def(
          "__init__",
          [](Blend* self, const std::vector<double>& shares, const std::vector<Count>& sizes,
             std::optional<Count> size, const Cache& cache) {
            const nb::gil_scoped_release unlocked;
            new (self) Blend(shares, sizes, size, cache.value_or(""));
          },
          "shares"_a, "sizes"_a, "size"_a.none(), "cache"_a.none())
      .def_prop_ro("dataset_index", view(&Blend::dataset_index))
      .def_prop_ro("sample_index", view(&Blend::sample_index))
      .def_prop_ro("counts", view(&Blend::counts));
}

void bind_samples(nb::module_& module) {
  nb::class_<GptMasks>(module, "GptMasks")
      .def(nb::init<std::optional<std::int64_t>, std::int64_t, bool, bool, bool, bool, bool>(),
           "eod"_a.none(), "pad"_a, "reset_position_ids"_a, "reset_attention_mask"_a, "eod_mask_loss"_a,
           "create_attention_mask"_a, "inter_document_masking"_a);

  nb::class_<GptSamples>(module, "GptSamples")
      .def(nb::init<std::vector<std::shared_ptr<const GptIndex>>, std::shared_ptr<const Blend>, GptMasks>(),
           "indices"_a, "blend"_a.none(), "masks"_a)
      .def("__len__", &GptSamples::size)
      .def(
          "gather",
          [](const GptSamples& self, const std::vector<Count>& items) {
            return dict_of(self.gather(items), nb::none());
          },
          "items"_a);

  using Place = RankBatches::Place;
  nb::class_<Place>(module, "RankPlace").def(nb::init<Count, Count, Count, Count, Count>());
  nb::class_<RankBatches>(module, "RankBatches")
      .def_static("single", &RankBatches::single)
      .def_static("cyclic", &RankBatches::cyclic, nb::call_guard<nb::gil_scoped_release>())
      .def("__len__", &RankBatches::size)
      .def("at", &RankBatches::at);

  nb::class_<GptBatches>(module, "GptBatches")
      .def(nb::init<GptSamples, RankBatches, std::optional<unsigned>>(), "samples"_a, "steps"_a,
           "threads"_a.none())
      .def("next", &GptBatches::next, "wrap"_a.none());
}

}  // namespace

void bind_megatron(nb::module_& module) {
  bind_indices(module);
  bind_samples(module);
}

}  // namespace tokenmill::python
