#include "sampling/loader/fetched_steps.h"

#include <algorithm>
#include <tuple>

#include "sampling/loader/token_stream.h"

namespace tokenmill {

FetchedSteps::FetchedSteps(const Batcher& batcher, std::uint64_t count,
                           FunctionRef<Step(std::uint64_t)> step_at, const Options& options)
    : batcher_(batcher) {
  const LoaderSettings& settings = batcher.settings();
  std::vector<std::vector<Block>> blocks;
  // One after the other, since the sampler keeps the plans of only a few chunks.
  while (steps_.size() < count) {
    Step& step = steps_.emplace_back(step_at(steps_.size()));
    std::vector<Block>& own = blocks.emplace_back();
    if (step.samples == 0) break;
    const Deal deal(batcher.sampler(), settings, step.position, step.samples);
    step.drawn = batcher.draw(deal, settings.rank, true);
    if (options.follows_blocks) own = deal.blocks_of(settings.rank);
    std::ranges::sort(own, {},
                      [](const Block& block) { return std::tuple(block.source, block.stop, block.first); });
  }

  std::vector<Read> reads;
  for (std::size_t i = 0; i < steps_.size(); ++i) add_reads(steps_[i].drawn.sequences, blocks[i], reads);
  ReadPlan plan(options.holds ? &holds_ : nullptr);
  for (const Read& read : reads) add_entries(read, plan);
  plan.start();
  for (const Read& read : reads) add_data(read, options.earlier, plan);
  plan.start();
  find_rows(plan);
}

void FetchedSteps::add_reads(const Samples& samples, const std::vector<Block>& blocks,
                             std::vector<Read>& reads) const {
  const bool is_windows = batcher_.settings().layout == BatchLayout::windows;
  for (const RowSpan& span : samples.row_spans) {
    if (span.row == RowSpan::kNoRow || !batcher_.sources().reader(span.source).is_remote()) continue;
    const std::uint64_t place = span.is_at_token() ? span.token() : span.row;
    const auto block =
        std::ranges::upper_bound(blocks, std::pair(span.source, place), {},
                                 [](const Block& each) { return std::pair(each.source, each.stop); });
    // The blocks of a view's windows are in tokens, of which its row spans know nothing.
    const bool is_inside = block != blocks.end() && block->source == span.source && block->first <= place &&
                           span.is_at_token() == is_windows;
    reads.push_back({span, is_inside ? &*block : nullptr});
  }
}

void FetchedSteps::add_entries(const Read& read, ReadPlan& plan) const {
  const auto& [span, block] = read;
  if (span.is_at_token()) return;
  const DatasetReader& reader = batcher_.sources().reader(span.source);
  for (const std::size_t column : batcher_.sources().read_columns(span.source)) {
    plan.add_entry(reader, span.row, column);
    if (block == nullptr) continue;
    plan.add_entry(reader, block->stop - 1, column);
    if (!block->is_in_order) plan.add_entry(reader, block->first, column);
  }
}

void FetchedSteps::add_data(const Read& read, const FetchedSteps* earlier, ReadPlan& plan) {
  const auto& [span, block] = read;
  const LoaderSettings& settings = batcher_.settings();
  const DatasetReader& reader = batcher_.sources().reader(span.source);
  const std::vector<std::size_t>& columns = batcher_.sources().read_columns(span.source);
  // The open blocks get a quarter of the memory. As much again is needed while the next ones arrive.
  ReadPlan::Reach reach{};
  if (block != nullptr)
    reach = {block->stop,
             read_memory() / 4 / std::max(block->own_lanes, 1U) / settings.datasets.size() / columns.size()};
  if (block != nullptr && !block->is_in_order) {
    const std::pair key(block->source, block->stop);
    if (whole_blocks_.insert(key).second && (earlier == nullptr || !earlier->whole_blocks_.contains(key))) {
      for (const std::size_t column : columns)
        plan.add_rows(reader, block->first, column, {reach.stop, 2 * reach.bytes});
    }
    reach = {};
  }

  const std::uint64_t count = std::uint64_t{span.size} + (settings.labels == Labels::next ? 1 : 0);
  for (const std::size_t column : columns) {
    bytes_ += count * size_of(reader.manifest().columns[column].dtype) + kExtentBlockBytes;
    if (!batcher_.sources().is_by_token(span.source, column)) {
      if (!span.is_at_token()) plan.add_cell(reader, span.row, column, 0, UINT64_MAX, reach);
    } else if (span.is_at_token()) {
      plan.add_tokens(reader, span.token(), column, count, reach);
    } else {
      plan.add_cell(reader, span.row, column, span.begin, count, reach);
      if (!settings.datasets[span.source].keep_ends) continue;
      const auto& [prefix, suffix] = reader.manifest().added;
      const std::uint64_t size = reader.size(span.row, column);
      if (size <= span.size) continue;
      plan.add_cell(reader, span.row, column, 0, prefix.size());
      plan.add_cell(reader, span.row, column, size - std::min<std::uint64_t>(size, suffix.size()));
    }
  }
}

// Where windows need their rows, those are looked up while the tokens are on their way.
void FetchedSteps::find_rows(ReadPlan& plan) {
  const Sources& sources = batcher_.sources();
  const auto needs_rows = [&](const RowSpan& span) {
    return span.is_at_token() && sources.needs_rows(span.source);
  };
  std::vector<ReadPlan::Token> tokens;
  for (const Step& step : steps_) {
    for (const RowSpan& span : step.drawn.sequences.row_spans) {
      if (needs_rows(span)) tokens.push_back({&sources.reader(span.source), span.token()});
    }
  }
  if (tokens.empty()) return;
  plan.find_tokens(tokens);

  // The columns that have a value for each row.
  std::vector<std::pair<RowSpan, std::size_t>> cells;
  for (Step& step : steps_) {
    const Samples drawn = std::exchange(step.drawn.sequences, {});
    Samples& found = step.drawn.sequences;
    found.lossy = drawn.lossy;
    for (std::size_t i = 0; i < drawn.size(); ++i, found.end_sample()) {
      for (const RowSpan& span : drawn[i]) {
        if (!needs_rows(span)) {
          found.row_spans.push_back(span);
          continue;
        }
        const std::size_t before = found.row_spans.size();
        TokenStream(sources.mix()[span.source].dataset, span.source)
            .cut(span.token(), span.token() + span.size, false, found.row_spans);
        for (const std::size_t column : sources.read_columns(span.source)) {
          if (sources.is_by_token(span.source, column)) continue;
          for (const RowSpan& row : std::span(found.row_spans).subspan(before))
            cells.emplace_back(row, column);
        }
      }
    }
  }
  for (const auto& [span, column] : cells) plan.add_entry(sources.reader(span.source), span.row, column);
  plan.start();
  for (const auto& [span, column] : cells) plan.add_cell(sources.reader(span.source), span.row, column);
  plan.start();
}

}  // namespace tokenmill
