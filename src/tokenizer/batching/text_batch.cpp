#include "tokenizer/batching/text_batch.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "base/threads.h"
#include "tokenizer/batching/text_tasks.h"

namespace tokenmill {
namespace {

using Item = PostProcessor::Item;

constexpr std::size_t kTraceThreadBytes = 4 << 10;

std::size_t text_index(const Item& item) { return item.kind == Item::Kind::second_text ? 1 : 0; }

}  // namespace

/// A stretch of a row: padding, one special token, or tokens of one text.
struct TextBatch::Run {
  std::size_t size = 0;
  bool is_padding = false;
  std::uint32_t type_id = 0;
  /// For padding or a special token.
  TokenId id = 0;
  /// For a text: 0 or 1, its ids, and its tokens if there is a trace.
  std::int64_t sequence = -1;
  std::span<const TokenId> ids{};
  std::span<const TracedToken> tokens{};
};

TextBatch::TextBatch(Tokenizer tokenizer, BatchTexts texts, const TextLayout& layout,
                     const std::function<void()>& poll)
    : tokenizer_(std::move(tokenizer)), texts_(std::move(texts)), layout_(layout) {
  const auto encode = [this](std::span<const std::string_view> parts, Buffer<TokenId>& ids,
                             EncodedText* results) {
    tokenizer_.engine().encode_all(parts, ids, results, layout_.encoding);
  };
  part_ids_ = encode_rows(texts_.parts, encode, 0, poll);
  for (std::size_t i = 0; i < texts_.samples.size(); ++i) {
    try {
      add_rows(texts_.samples[i]);
    } catch (const std::invalid_argument& error) {
      if (texts_.samples.size() == 1) throw;
      throw std::invalid_argument("item " + std::to_string(i) + " of the batch: " + error.what());
    }
    sample_of_rows_.resize(truncations_.size(), i);
  }
  const std::size_t width = layout_.padding.width(lengths_.empty() ? 0 : std::ranges::max(lengths_));
  for (std::size_t& length : lengths_) {
    pad_counts_.push_back(width - std::min(width, length));
    length += pad_counts_.back();
  }
}

std::span<const Item> TextBatch::template_of(const BatchTexts::Sample& sample) const {
  const PostProcessor& processor = tokenizer_.engine().post_processor();
  return sample.second ? processor.pair() : processor.single();
}

std::span<const TokenId> TextBatch::ids_of(Span parts) const {
  const TokenId* ids = part_ids_.ids.get();
  return {ids + part_ids_.offsets[parts.begin], ids + part_ids_.offsets[parts.end]};
}

void TextBatch::add_rows(const BatchTexts::Sample& sample) {
  const std::span<const Item> items = template_of(sample);
  const std::size_t special_count =
      layout_.add_special_tokens ? std::ranges::count(items, Item::Kind::special, &Item::kind) : 0;
  std::optional<std::size_t> second;
  if (sample.second) second = ids_of(*sample.second).size();
  truncate(ids_of(sample.first).size(), second, special_count, layout_.truncation, truncations_);
  while (lengths_.size() < truncations_.size()) {
    std::size_t length = special_count;
    for (const Item& item : items) {
      const Span& kept = truncations_[lengths_.size()].texts[text_index(item)];
      if (item.kind != Item::Kind::special) length += kept.end - kept.begin;
    }
    lengths_.push_back(length);
  }
}

TextBatch::Trace TextBatch::trace(const std::function<void()>& poll) const {
  std::vector<std::vector<TracedToken>> parts(texts_.parts.size());
  const TextTasks tasks(texts_.parts, kTraceThreadBytes, 0);
  parallel_for(
      tasks.size(), tasks.threads,
      [&](std::size_t task) {
        for (std::size_t i = tasks.starts[task]; i < tasks.starts[task + 1]; ++i) {
          parts[i] = tokenizer_.engine().trace(texts_.parts[i], layout_.encoding);
          if (parts[i].size() != part_ids_[i].size()) throw std::logic_error("a trace differs from the ids");
        }
      },
      poll);
  const auto join = [&](Span range) {
    if (!texts_.are_words) return std::move(parts[range.begin]);
    std::vector<TracedToken> tokens;
    for (std::size_t i = range.begin; i < range.end; ++i) {
      for (TracedToken& token : parts[i]) tokens.emplace_back(std::move(token)).word = i - range.begin;
    }
    return tokens;
  };
  Trace trace;
  for (const auto& [first, second] : texts_.samples) {
    trace.push_back({join(first), second ? join(*second) : std::vector<TracedToken>()});
  }
  return trace;
}

void TextBatch::for_each_run(std::size_t row, const Trace* trace, FunctionRef<void(const Run&)> visit) const {
  const BatchTexts::Sample& sample = sample_of(row);
  const Run padding{.size = pad_counts_[row], .is_padding = true, .id = layout_.pad_id};
  if (layout_.padding.side == Side::left) visit(padding);
  for (const Item& item : template_of(sample)) {
    if (item.kind == Item::Kind::special) {
      if (layout_.add_special_tokens) visit({.size = 1, .type_id = item.type_id, .id = item.id});
      continue;
    }
    const std::size_t text = text_index(item);
    const auto [begin, end] = truncations_[row].texts[text];
    Run run{.size = end - begin, .type_id = item.type_id, .sequence = static_cast<std::int64_t>(text)};
    run.ids = ids_of(text == 0 ? sample.first : sample.second.value_or(Span{})).subspan(begin, run.size);
    if (trace != nullptr)
      run.tokens = std::span((*trace)[sample_of_rows_[row]][text]).subspan(begin, run.size);
    visit(run);
  }
  if (layout_.padding.side == Side::right) visit(padding);
}

IntegerRows TextBatch::collect(std::size_t values_per_token, const Trace* trace,
                               FunctionRef<void(const Run&, std::int64_t*)> write) const {
  IntegerRows rows;
  rows.offsets.reserve(size() + 1);
  std::int64_t* out = rows.values.prepare(std::reduce(lengths_.begin(), lengths_.end()) * values_per_token);
  for (std::size_t row = 0; row < size(); ++row) {
    for_each_run(row, trace, [&](const Run& run) {
      write(run, out);
      out += run.size * values_per_token;
    });
    rows.values.commit(out);
    rows.end_row();
  }
  return rows;
}

IntegerRows TextBatch::field(Field field, const Trace* trace) const {
  return collect(1, trace, [field](const Run& run, std::int64_t* out) {
    const bool is_text = run.sequence >= 0;
    const auto fill = [&](std::int64_t value) { std::fill_n(out, run.size, value); };
    switch (field) {
      case Field::input_ids:
        return is_text ? void(std::ranges::copy(run.ids, out)) : fill(run.id);
      case Field::token_type_ids:
        return fill(run.type_id);
      case Field::attention_mask:
        return fill(run.is_padding ? 0 : 1);
      case Field::special_tokens_mask:
        return fill(is_text ? 0 : 1);
      case Field::sequence_ids:
        return fill(run.sequence);
      case Field::word_ids:
        return is_text ? void(std::ranges::transform(run.tokens, out, &TracedToken::word)) : fill(-1);
    }
  });
}

IntegerRows TextBatch::offsets(const Trace& trace) const {
  std::vector<TracedToken> trimmed;
  return collect(2, &trace, [&](const Run& run, std::int64_t* out) {
    if (run.sequence < 0) std::fill_n(out, 2 * run.size, 0);
    // Trimming treats the first token of each row as the start of a text.
    trimmed.assign(run.tokens.begin(), run.tokens.end());
    tokenizer_.engine().post_processor().trim_offsets(trimmed);
    for (const TracedToken& token : trimmed) {
      *out++ = static_cast<std::int64_t>(token.begin);
      *out++ = static_cast<std::int64_t>(token.end);
    }
  });
}

std::vector<std::string> TextBatch::tokens(std::size_t row, const Trace& trace) const {
  std::vector<std::string> tokens;
  for_each_run(row, &trace, [&](const Run& run) {
    if (run.sequence < 0) tokens.insert(tokens.end(), run.size, tokenizer_.id_to_token(run.id).value_or(""));
    for (const TracedToken& token : run.tokens) tokens.push_back(token.text);
  });
  return tokens;
}

}  // namespace tokenmill
