#include "tokenizer/batching/text_batch.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "bindings.h"
#include "conversions.h"

namespace tokenmill::python {
namespace {

using Field = TextBatch::Field;

bool is_sequence(nb::handle object) { return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()); }

/// Collects views of the samples' texts, and what keeps them alive.
struct SampleReader {
  Span read_text(nb::handle text) {
    const std::size_t begin = texts.parts.size();
    if (texts.are_words) {
      for (const nb::handle word : keep(text, "a list of words, as is_split_into_words is set")) add(word);
    } else {
      add(text);
    }
    return {begin, texts.parts.size()};
  }

  void read_sample(nb::handle sample) {
    if (!is_sequence(sample) || nb::len(sample) != 2 || (texts.are_words && !is_sequence(sample[0]))) {
      texts.samples.push_back({read_text(sample), std::nullopt});
      return;
    }
    const nb::tuple pair = keep(sample, "a pair");
    texts.samples.push_back({read_text(pair[0]), read_text(pair[1])});
  }

  nb::tuple keep(nb::handle items, const char* expected) {
    return owners.emplace_back(items_of(items, expected));
  }

  void add(nb::handle part) {
    texts.parts.push_back(text_of(part, is_batch ? std::optional(texts.samples.size()) : std::nullopt));
    bytes += texts.parts.back().size() + 1;
  }

  BatchTexts texts;
  std::vector<nb::tuple> owners;
  std::size_t bytes = 0;
  bool is_batch = false;
};

/// A TextBatch that owns its texts, and traces them when first needed.
class OwnedBatch {
 public:
  OwnedBatch(Tokenizer tokenizer, nb::handle samples, bool are_words, const TextLayout& layout) {
    SampleReader reader;
    reader.texts.are_words = are_words;
    const nb::tuple items = reader.keep(samples, "a str or a list of them");
    reader.is_batch = items.size() > 1;
    for (const nb::handle sample : items) reader.read_sample(sample);
    owners_ = std::move(reader.owners);
    bytes_ = reader.bytes;
    const ReleaseIfLarge unlocked(bytes_);
    batch_ =
        std::make_unique<TextBatch>(std::move(tokenizer), std::move(reader.texts), layout, signal_poll());
  }

  const TextBatch& batch() const { return *batch_; }

  nb::object field(Field field, bool as_array) {
    const TextBatch::Trace* traced = field == Field::word_ids ? &trace() : nullptr;
    return to_python(unlocked([&] { return batch_->field(field, traced); }), as_array);
  }

  nb::object offsets(bool as_array) {
    const TextBatch::Trace& traced = trace();
    return to_python(unlocked([&] { return batch_->offsets(traced); }), as_array, true);
  }

  std::vector<std::vector<std::string>> tokens() {
    std::vector<std::vector<std::string>> rows;
    rows.reserve(batch_->size());
    for (std::size_t row = 0; row < batch_->size(); ++row) rows.push_back(batch_->tokens(row, trace()));
    return rows;
  }

 private:
  template <typename Work>
  std::invoke_result_t<Work> unlocked(const Work& work) const {
    const ReleaseIfLarge released(bytes_);
    return work();
  }

  const TextBatch::Trace& trace() {
    if (trace_) return *trace_;
    TextBatch::Trace traced = unlocked([&] { return batch_->trace(signal_poll()); });
    // Another thread may have been faster, and be reading its own.
    return trace_ ? *trace_ : trace_.emplace(std::move(traced));
  }

  std::vector<nb::tuple> owners_;
  std::size_t bytes_ = 0;
  std::unique_ptr<const TextBatch> batch_;
  std::optional<TextBatch::Trace> trace_;
};

IntegerRows read_rows(nb::handle rows) {
  IntegerRows read;
  for (const nb::handle row : items_of(rows, "rows of integers")) {
    read_integers(row, read.values);
    read.end_row();
  }
  return read;
}

void bind_layout(nb::module_& module) {
  nb::enum_<Side>(module, "Side").value("right", Side::right).value("left", Side::left);
  nb::enum_<Truncation::Strategy>(module, "TruncationStrategy")
      .value("do_not_truncate", Truncation::Strategy::do_not_truncate)
      .value("longest_first", Truncation::Strategy::longest_first)
      .value("only_first", Truncation::Strategy::only_first)
      .value("only_second", Truncation::Strategy::only_second);
  nb::enum_<TextPadding::Strategy>(module, "PaddingStrategy")
      .value("do_not_pad", TextPadding::Strategy::do_not_pad)
      .value("longest", TextPadding::Strategy::longest)
      .value("max_length", TextPadding::Strategy::max_length);
  nb::class_<Truncation>(module, "Truncation")
      .def(nb::init<Truncation::Strategy, std::size_t, Side, bool, std::size_t, bool>());
  nb::class_<TextPadding>(module, "TextPadding")
      .def(nb::init<TextPadding::Strategy, std::size_t, std::size_t, Side>());
}

}  // namespace

void bind_text_batch(nb::module_& module) {
  bind_layout(module);
  nb::enum_<Field>(module, "BatchField")
      .value("input_ids", Field::input_ids)
      .value("token_type_ids", Field::token_type_ids)
      .value("attention_mask", Field::attention_mask)
      .value("special_tokens_mask", Field::special_tokens_mask)
      .value("sequence_ids", Field::sequence_ids)
      .value("word_ids", Field::word_ids);

  nb::class_<OwnedBatch>(module, "TextBatch")
      .def("__init__",
           [](OwnedBatch* self, const Tokenizer& tokenizer, nb::handle samples, bool are_words,
              bool add_special_tokens, bool split_special_tokens, const Truncation& truncation,
              const TextPadding& padding, TokenId pad_id) {
             new (self) OwnedBatch(tokenizer, samples, are_words,
                                   {add_special_tokens, {split_special_tokens}, truncation, padding, pad_id});
           })
      .def("__len__", [](const OwnedBatch& self) { return self.batch().size(); })
      .def("field", &OwnedBatch::field)
      .def("offsets", &OwnedBatch::offsets)
      .def("tokens", &OwnedBatch::tokens)
      .def("lengths", [](const OwnedBatch& self) { return self.batch().lengths(); })
      .def("sample_of_rows", [](const OwnedBatch& self) { return self.batch().sample_of_rows(); })
      .def("text_counts", [](const OwnedBatch& self) {
        std::vector<std::size_t> counts;
        counts.reserve(self.batch().size());
        for (std::size_t row = 0; row < self.batch().size(); ++row)
          counts.push_back(self.batch().text_count(row));
        return counts;
      });

  module.def("pad_rows", [](nb::handle rows, const TextPadding& padding, std::int64_t filler, bool as_array) {
    return to_python(pad(read_rows(rows), padding, filler), as_array);
  });
  module.def("attention_rows",
             [](const std::vector<std::size_t>& lengths, const TextPadding& padding, bool as_array) {
               IntegerRows ones;
               for (const std::size_t length : lengths) {
                 ones.values.commit(std::fill_n(ones.values.prepare(length), length, 1));
                 ones.end_row();
               }
               return to_python(pad(ones, padding, 0), as_array);
             });
}

}  // namespace tokenmill::python
