#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <mutex>

#include "batches.h"
#include "conversions.h"
#include "sampling/loader/sequences.h"
#include "store/row_text.h"

namespace tokenmill::python {
namespace {

using namespace nb::literals;

using Mix = std::vector<std::pair<Dataset, double>>;

std::vector<WeightedDataset> mix_of(const Mix& weighted) {
  std::vector<WeightedDataset> mix;
  mix.reserve(weighted.size());
  for (const auto& [dataset, weight] : weighted) mix.push_back({dataset, weight});
  return mix;
}

/// Without the GIL, Python's threads need another lock. A signal handler may come back in during a count.
struct SharedLoader {
  SharedLoader(const Mix& weighted, LoaderOptions options) : loader(open(weighted, std::move(options))) {}

  SharedLoader(const SharedLoader&) = delete;
  SharedLoader& operator=(const SharedLoader&) = delete;
  /// A thread that meets a fault of a remote dataset needs the GIL to describe it.
  ~SharedLoader() {
    const nb::gil_scoped_release unlocked;
    const Loader ended = std::move(loader);
  }

  static Loader open(const Mix& weighted, LoaderOptions options) {
    options.poll = signal_poll();
    const nb::gil_scoped_release unlocked;
    return Loader(mix_of(weighted), std::move(options));
  }

  template <typename Method, typename... Args>
  auto call(Method method, const Args&... args) {
    const nb::gil_scoped_release unlocked;
    const std::lock_guard lock(mutex);
    return (loader.*method)(args...);
  }

  Loader loader;
  std::recursive_mutex mutex;
};

template <typename... Args>
auto locked(auto method) {
  return [method](SharedLoader& self, const Args&... args) { return self.call(method, args...); };
}

std::optional<std::pair<BatchDict, bool>> next(SharedLoader& self, nb::handle wrap) {
  const std::optional<Batch> batch = self.call(&Loader::next);
  if (!batch) return std::nullopt;
  return std::pair(dict_of(*batch, wrap), batch->lossy);
}

nb::typed<nb::list, nb::tuple> traced_rows(SharedLoader& self, std::uint64_t step) {
  nb::list rows;
  for (const auto& [rank, line, source, row, start, stop] : self.call(&Loader::trace, step)) {
    rows.append(nb::make_tuple(rank, line, source, row, start, stop));
  }
  return rows;
}

using Parts = std::vector<std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>>;

/// Nothing for a damaged row, which a trace must still be able to name.
std::vector<std::optional<std::string>> texts_of_parts(const Dataset& dataset, Tokenizer tokenizer,
                                                       const Parts& parts) {
  const nb::gil_scoped_release unlocked;
  const RowDecoder decoder(dataset, std::move(tokenizer));
  std::vector<std::optional<std::string>> texts;
  Buffer<TokenId> ids;
  Buffer<char> text;
  for (const auto& [row, start, stop] : parts) {
    try {
      const ReadScope scope;
      text.clear();
      decoder.append_part(row, start, stop, ids, text);
      texts.emplace_back(text.view());
    } catch (const DatasetError&) {
      texts.emplace_back();
    }
  }
  return texts;
}

template <typename Report>
nb::dict counts_in(const Report& report) {
  nb::dict values;
  values["tokens"] = report.tokens;
  values["served_tokens"] = report.served_tokens;
  values["cut_tokens"] = report.cut_tokens;
  values["dropped_tokens"] = report.dropped_tokens;
  values["left_over_tokens"] = report.left_over_tokens;
  values["repeated_tokens"] = report.repeated_tokens;
  values["split_rows"] = report.split_rows;
  values["cut_rows"] = report.cut_rows;
  values["dropped_rows"] = report.dropped_rows;
  values["repeats"] = report.repeats;
  return values;
}

BatchDict report_dict(const EpochReport& epoch) {
  nb::dict values = counts_in(epoch);
  values["steps"] = epoch.steps;
  values["pad_tokens"] = epoch.pad_tokens;
  values["efficiency"] = epoch.efficiency();
  nb::list datasets;
  for (const DatasetReport& dataset : epoch.datasets) {
    nb::dict own = counts_in(dataset);
    own["rows"] = dataset.rows;
    own["served_rows"] = dataset.served_rows;
    datasets.append(own);
  }
  values["datasets"] = datasets;
  return values;
}

void bind_sequences(nb::module_& module) {
  const nb::class_<FetchedSteps> fetched(module, "FetchedSteps");
  nb::class_<Sequences>(module, "Sequences")
      .def(
          "__init__",
          [](Sequences* self, const Mix& weighted, LoaderOptions options) {
            options.poll = signal_poll();
            const nb::gil_scoped_release unlocked;
            new (self) Sequences(mix_of(weighted), std::move(options));
          },
          "mix"_a, "options"_a)
      .def("__len__", &Sequences::size)
      .def("get",
           [](const Sequences& self, std::uint64_t epoch, std::uint64_t index) {
             const Batch batch = (nb::gil_scoped_release(), self.get(epoch, index));
             return dict_of(batch, nb::none());
           })
      .def(
          "fetch",
          [](const Sequences& self, const std::vector<std::uint64_t>& numbers, bool are_in_order,
             const FetchedSteps* earlier) {
            const nb::gil_scoped_release unlocked;
            auto steps = self.fetch(numbers, are_in_order, earlier);
            return std::pair(steps, steps->bytes());
          },
          "numbers"_a, "are_in_order"_a, "earlier"_a.none())
      .def("report",
           [](const Sequences& self, std::uint64_t epoch) {
             const EpochReport report = (nb::gil_scoped_release(), self.report(epoch));
             return report_dict(report);
           })
      .def("token_columns", &Sequences::token_columns)
      .def("text_columns", &Sequences::text_columns)
      .def_prop_ro("layout", [](const Sequences& self) { return self.settings().layout; })
      .def_prop_ro("isolates_rows", [](const Sequences& self) { return self.settings().isolates_rows(); })
      .def_prop_ro("pad_id", [](const Sequences& self) { return *self.settings().pad_id; });
}

void bind_loader_options(nb::module_& module) {
  nb::enum_<BatchLayout>(module, "BatchLayout")
      .value("windows", BatchLayout::windows)
      .value("padded", BatchLayout::padded)
      .value("packed", BatchLayout::packed);
  nb::enum_<WeightBy>(module, "WeightBy").value("tokens", WeightBy::tokens).value("rows", WeightBy::rows);
  nb::enum_<Overflow>(module, "Overflow")
      .value("split", Overflow::split)
      .value("cut", Overflow::cut)
      .value("drop", Overflow::drop)
      .value("crop", Overflow::crop);
  nb::enum_<Noise>(module, "Noise").value("mlm", Noise::mlm).value("diffusion", Noise::diffusion);
  nb::enum_<DiffusionWeight>(module, "DiffusionWeight")
      .value("linear", DiffusionWeight::linear)
      .value("constant", DiffusionWeight::constant);
  nb::enum_<Padding>(module, "Padding")
      .value("max_length", Padding::max_length)
      .value("longest", Padding::longest);
  nb::enum_<Labels>(module, "Labels")
      .value("aligned", Labels::aligned)
      .value("next", Labels::next)
      .value("none", Labels::none);

  nb::class_<LoaderOptions>(module, "LoaderOptions")
      .def(nb::init())
      .def_rw("layout", &LoaderOptions::layout)
      .def_rw("batch_size", &LoaderOptions::batch_size)
      .def_rw("length", &LoaderOptions::length)
      .def_rw("max_tokens", &LoaderOptions::max_tokens)
      .def_rw("padding", &LoaderOptions::padding)
      .def_rw("overflow", &LoaderOptions::overflow)
      .def_rw("overflow_by_dataset", &LoaderOptions::overflow_by_dataset)
      .def_rw("weight_by", &LoaderOptions::weight_by)
      .def_rw("training", &LoaderOptions::training)
      .def_rw("pad_id", &LoaderOptions::pad_id)
      .def_rw("labels", &LoaderOptions::labels)
      .def_rw("columns", &LoaderOptions::columns)
      .def_rw("isolate_rows", &LoaderOptions::isolate_rows)
      .def_rw("keep_ends", &LoaderOptions::keep_ends)
      .def_rw("noise", &LoaderOptions::noise)
      .def_rw("mlm_probability", &LoaderOptions::mlm_probability)
      .def_rw("mask_replace_prob", &LoaderOptions::mask_replace_prob)
      .def_rw("random_replace_prob", &LoaderOptions::random_replace_prob)
      .def_rw("random_tokens", &LoaderOptions::random_tokens)
      .def_rw("diffusion_steps", &LoaderOptions::diffusion_steps)
      .def_rw("diffusion_weight", &LoaderOptions::diffusion_weight)
      .def_rw("group_by_length", &LoaderOptions::group_by_length)
      .def_rw("shuffle", &LoaderOptions::shuffle)
      .def_rw("shuffle_blocks", &LoaderOptions::shuffle_blocks)
      .def_rw("seed", &LoaderOptions::seed)
      .def_rw("drop_last", &LoaderOptions::drop_last)
      .def_rw("rank", &LoaderOptions::rank)
      .def_rw("world_size", &LoaderOptions::world_size)
      .def_rw("threads", &LoaderOptions::threads);
}

}  // namespace

void bind_loader(nb::module_& module) {
  using Count = std::uint64_t;
  bind_loader_options(module);
  bind_sequences(module);
  module.def("read_memory", read_memory);
  module.def("texts_of_parts", texts_of_parts, "dataset"_a, "tokenizer"_a, "parts"_a);
  nb::class_<SharedLoader>(module, "Loader")
      .def(nb::init<const Mix&, LoaderOptions>(), "mix"_a, "options"_a)
      .def("next", next, "wrap"_a.none())
      .def("is_at_end", locked(&Loader::is_at_end))
      .def("epoch", locked(&Loader::epoch))
      .def("step", locked(&Loader::step))
      .def("steps", locked(&Loader::steps))
      .def("report", [](SharedLoader& self) { return report_dict(self.call(&Loader::report)); })
      .def("set_epoch", locked<Count>(&Loader::set_epoch))
      .def("seek", locked<Count>(&Loader::seek))
      .def("skip", locked<Count, Count>(&Loader::skip))
      .def("trace", traced_rows)
      .def("state", locked(&Loader::state))
      .def("restore", locked<std::string, bool>(&Loader::restore));
}

}  // namespace tokenmill::python
