#include "sampling/loader/collator.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <string>

#include "io/read_scope.h"
#include "sampling/loader/crops.h"
#include "sampling/loader/grouping.h"
#include "sampling/numbers.h"
#include "store/metadata.h"

namespace tokenmill {
namespace {

std::size_t padded_width(const Samples& sequences, const ServedColumn& served, const Sources& sources,
                         const LoaderSettings& options) {
  if (options.padding == Padding::max_length) return *options.length;
  std::size_t width = 1;
  for (const RowSpan& row_span : sequences.row_spans)
    width = std::max(width, sources.size_in(row_span, served));
  return width;
}

class Collation {
 public:
  Collation(const Samples& sequences, const Sources& sources, const LoaderSettings& options,
            const BatchMemory& memory)
      : sequences_(sequences),
        sources_(sources),
        options_(options),
        memory_(memory),
        width_(width_of(sequences, sources, options)),
        is_padded_(options.layout == BatchLayout::padded),
        isolates_(options.isolates_rows()) {}

  Batch run() && {
    for (const RowSpan& row_span : sequences_.row_spans) sources_.prefetch_ids(row_span);
    for (const ServedColumn& served : sources_.columns()) {
      if (served.column.layout == ColumnLayout::text || served.column.layout == ColumnLayout::json) {
        add_texts(served);
      } else if (served.column.dtype == Dtype::float32) {
        add_numbers<float>(served);
      } else if (served.column.dtype == Dtype::float64) {
        add_numbers<double>(served);
      } else {
        add_numbers<std::int64_t>(served);
      }
    }
    if (isolates_) {
      add_boundaries();
    } else if (is_padded_ || !*options_.drop_last) {
      add_attention_masks();
    }
    if (std::ranges::count(options_.datasets, Overflow::crop, &DatasetSettings::overflow) != 0) {
      std::ranges::transform(sequences_.row_spans,
                             memory_.add<std::int64_t>(batch_, "crop_start", {sequences_.row_spans.size()}),
                             &RowSpan::begin);
    }
    batch_.lossy = sequences_.lossy;
    return std::move(batch_);
  }

 private:
  std::int64_t pad_of(const ServedColumn& served) const {
    if (is_ids(served.role)) return *options_.pad_id;
    return is_labels(served.role) || served.role == ColumnRole::decoder_labels ? kIgnoreIndex : 0;
  }

  std::size_t width_for(const ServedColumn& served) const {
    return served.follows_ids ? width_ : padded_width(sequences_, served, sources_, options_);
  }

  template <typename T>
  void add_numbers(const ServedColumn& served) {
    if (served.column.layout == ColumnLayout::fixed) {
      add_whole_cells<T>(served, {served.column.shape.begin(), served.column.shape.end()});
    } else if (served.follows_ids || is_padded_) {
      add_sequences<T>(served);
    } else {
      std::size_t longest = 0;
      for (const RowSpan& row_span : sequences_.row_spans)
        longest = std::max(longest, sources_.row_size(row_span, served));
      add_whole_cells<T>(served, {longest});
    }
  }

  template <typename T>
  void add_sequences(const ServedColumn& served) {
    const std::string& name = served.column.name;
    const bool has_labels = is_labels(served.role);
    const std::size_t shift =
        options_.labels == Labels::next && (has_labels || served.role == ColumnRole::weights);
    const std::size_t width = width_for(served);
    const auto pad = static_cast<T>(pad_of(served));
    T* sequence = memory_.add<T>(batch_, name, {sequences_.size(), width});
    for (std::size_t i = 0; i < sequences_.size(); ++i, sequence += width) {
      T* out = sequence;
      for (const RowSpan& row_span : sequences_[i]) {
        const std::size_t size = std::min<std::size_t>(row_span.size, sequence + width - out);
        const std::size_t copied =
            copy_numbers(sources_.read(row_span, served, row_span.begin + shift, size), 0, size, out);
        std::fill(out + copied, out + size, pad);
        if (size == row_span.size && keeps_ends(row_span, served))
          restore_ends(sources_, row_span, served, shift, pad, out);
        if (shift != 0 && copied < size && !is_padded_ && !isolates_)
          read_on(row_span, served, out + size - 1);
        if (shift == 0 && has_labels && isolates_ && size != 0) *out = pad;
        out += size;
      }
      fill_numbers(out, sequence + width, pad);
    }
  }

  bool keeps_ends(const RowSpan& row_span, const ServedColumn& served) const {
    if (!options_.datasets[row_span.source].keep_ends) return false;
    if (served.follows_ids) return true;
    // The other side of a pair may come from elsewhere, with other ids around it or none.
    const std::size_t size = sources_.row_size(row_span, served);
    if (options_.version == 1 || !is_ids(served.role) || size <= row_span.size) return false;
    const std::vector<TokenId>& suffix = sources_.reader(row_span.source).manifest().added.suffix;
    std::vector<TokenId> last(suffix.size());
    copy_numbers(sources_.read(row_span, served, size - last.size()), 0, last.size(), last.data());
    return last == suffix;
  }

  /// Gives the first number after the row span's row, if the dataset has one.
  template <typename T>
  void read_on(RowSpan row_span, const ServedColumn& served, T* out) const {
    if (row_span.is_at_token()) {
      row_span.row += row_span.size;
      if (row_span.token() < sources_.mix()[row_span.source].dataset.tokens())
        copy_numbers(sources_.read(row_span, served, 0, 1), 0, 1, out);
      return;
    }
    const std::uint64_t rows = sources_.mix()[row_span.source].dataset.size();
    while (++row_span.row < rows && copy_numbers(sources_.read(row_span, served, 0, 1), 0, 1, out) == 0) {
    }
  }

  template <typename T>
  void add_whole_cells(const ServedColumn& served, std::vector<std::size_t> shape) {
    const std::size_t each = std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
    shape.insert(shape.begin(), sequences_.row_spans.size());
    T* out = memory_.add<T>(batch_, served.column.name, std::move(shape));
    for (const RowSpan& row_span : sequences_.row_spans) {
      const std::size_t copied = copy_numbers(sources_.read(row_span, served), 0, each, out);
      // Only a sequence of padding lacks a fixed cell, and must not pass for row 0 or class 0.
      const bool marks = served.column.layout == ColumnLayout::fixed && std::is_signed_v<T>;
      std::fill(out + copied, out + each, static_cast<T>(marks ? -1 : pad_of(served)));
      // The loss leaves out a row without a class.
      if (marks && is_labels(served.role) && std::is_integral_v<T>)
        std::replace(out, out + each, T{-1}, static_cast<T>(kIgnoreIndex));
      out += each;
    }
  }

  void add_texts(const ServedColumn& served) {
    Texts& texts = batch_.texts.emplace_back(Texts{served.column.name, served.column.layout, {}});
    for (const RowSpan& row_span : sequences_.row_spans)
      texts.values.emplace_back(sources_.read(row_span, served).bytes());
  }

  bool has(const std::string& name) const {
    return std::ranges::find(batch_.arrays, name, &Array::name) != batch_.arrays.end();
  }

  void add_attention_masks() {
    for (const ServedColumn& served : sources_.columns()) {
      if (!is_ids(served.role) || served.column.layout != ColumnLayout::ragged) continue;
      const std::string name = companion_name(served.column.name, kAttentionMask);
      if (has(name) || !(served.follows_ids || is_padded_)) continue;
      const std::size_t width = width_for(served);
      auto* sequence = memory_.add<std::int64_t>(batch_, name, {sequences_.size(), width});
      for (std::size_t i = 0; i < sequences_.size(); ++i, sequence += width) {
        std::size_t filled = 0;
        for (const RowSpan& row_span : sequences_[i]) filled += sources_.size_in(row_span, served);
        fill_numbers<std::int64_t>(sequence, sequence + filled, 1);
        fill_numbers<std::int64_t>(sequence + filled, sequence + width, 0);
      }
    }
  }

  /// A sequence's padding counts as one more segment, so that `cu_seqlens` covers the flattened batch.
  void add_boundaries() {
    std::erase_if(batch_.arrays, [](const Array& array) { return array.name == "position_ids"; });
    auto* positions = memory_.add<std::int64_t>(batch_, "position_ids", {sequences_.size(), width_});
    auto* segments = memory_.add<std::int64_t>(batch_, "segment_ids", {sequences_.size(), width_});
    auto* sequences = memory_.add<std::int32_t>(batch_, "seq_idx", {sequences_.size(), width_});
    std::vector<std::int32_t> boundaries{0};
    std::size_t longest = 0;
    const simd::Integers& integers = simd::integers();
    const auto add_sequence = [&](std::size_t size, std::int64_t segment) {
      if (size == 0) return;
      integers.count_up({positions + boundaries.back(), size});
      integers.fill_int64({segments + boundaries.back(), size}, segment);
      integers.fill_int32({sequences + boundaries.back(), size},
                          static_cast<std::int32_t>(boundaries.size() - 1));
      boundaries.push_back(static_cast<std::int32_t>(boundaries.back() + size));
      longest = std::max(longest, size);
    };
    for (std::size_t i = 0; i < sequences_.size(); ++i) {
      std::int64_t segment = 0;
      for (const RowSpan& row_span : sequences_[i]) add_sequence(row_span.size, ++segment);
      add_sequence((i + 1) * width_ - boundaries.back(), 0);
    }
    // The first name of each is FlashAttention's, and the others are those that transformers reads.
    for (const char* name : {"cu_seqlens", "cu_seq_lens_q", "cu_seq_lens_k"})
      std::ranges::copy(boundaries, memory_.add<std::int32_t>(batch_, name, {boundaries.size()}));
    for (const char* name : {"max_seqlen", "max_length_q", "max_length_k"})
      *memory_.add<std::int64_t>(batch_, name, {}) = static_cast<std::int64_t>(longest);
    // With a cache, transformers does not look for packed rows in the positions.
    *memory_.add<std::uint8_t>(batch_, "use_cache", {}) = 0;
  }

  const Samples& sequences_;
  const Sources& sources_;
  const LoaderSettings& options_;
  const BatchMemory& memory_;
  std::size_t width_;
  bool is_padded_;
  bool isolates_;
  Batch batch_;
};

}  // namespace

Samples sequences_of(Samples samples, const LoaderSettings& options) {
  if (samples.size() == 0) samples.add(std::array<RowSpan, 1>{});
  if (options.max_tokens) samples.starts = one_each(samples.row_spans).starts;
  return samples;
}

std::size_t width_of(const Samples& sequences, const Sources& sources, const LoaderSettings& options) {
  return padded_width(sequences, sources.columns().front(), sources, options);
}

Batch collate(const Samples& sequences, const Sources& sources, const LoaderSettings& options,
              const BatchMemory& memory) {
  const ReadScope scope;
  return Collation(sequences, sources, options, memory).run();
}

}  // namespace tokenmill
