#include "records/parquet/page_finder.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace tokenmill::parquet {

void PageBatch::decode(const File& file) {
  for (const Entry& entry : pages) {
    try {
      entry.page->decode(file);
    } catch (const BadRecord& damage) {
      end_row = entry.page->first_row();
      fault = damage;
      return;
    }
  }
}

PageFinder::PageFinder(const File& file, const Footer& footer, std::span<const std::size_t> columns,
                       const ReadOptions& options, ReadControl& control)
    : file_(file),
      options_(options),
      control_(control),
      groups_(footer.row_groups(columns)),
      misstates_compression_(footer.writer().starts_with("parquet-cpp version")),
      end_row_(total_rows()) {
  for (const std::size_t column : columns) tracks_.push_back({footer.type_of(column).value_or(FlatType{})});
}

std::uint64_t PageFinder::limit_to(std::uint64_t first, std::uint64_t end) {
  const auto group = std::ranges::upper_bound(groups_, first, {}, &RowGroup::end_row);
  row_ = group == groups_.begin() ? 0 : group[-1].end_row;
  end_row_ = std::min(end, total_rows());
  for (Track& track : tracks_) track = {track.type, row_, static_cast<std::size_t>(group - groups_.begin())};
  return row_;
}

PageBatch PageFinder::next() {
  PageBatch batch;
  try {
    for (bool is_enough = false; has_more() && !is_enough; control_.check_stop()) {
      const auto column =
          static_cast<std::size_t>(std::ranges::find(tracks_, row_, &Track::row) - tracks_.begin());
      std::shared_ptr<Page> page = next_page(column);
      if (!page) continue;
      batch.memory += page->memory();
      batch.pages.push_back({column, std::move(page)});
      const std::uint64_t before =
          std::exchange(row_, std::ranges::min_element(tracks_, {}, &Track::row)->row);
      is_enough = row_ != before && batch.memory >= 2 * options_.chunk_bytes;
    }
  } catch (const BadRecord& fault) {
    batch.fault = fault;
    end_row_ = row_;
  }
  batch.end_row = row_;
  return batch;
}

std::shared_ptr<Page> PageFinder::next_page(std::size_t column) {
  Track& track = tracks_[column];
  const RowGroup& group = groups_[track.group];
  const ColumnChunk& chunk = group.chunks[column];
  const PageHeader header(file_, track.offset.value_or(chunk.begin), chunk.end);
  track.offset = header.body + header.stored_bytes;
  const bool is_dictionary = header.type == PageHeader::kDictionary;
  // An index page has no values either.
  if (!is_dictionary && header.values == 0) return nullptr;
  check_encoding(header, track);

  const bool uses_dictionary = !is_dictionary && header.encoding != kPlain;
  if (is_dictionary && track.dictionary) throw damaged("a column has two dictionaries");
  if (uses_dictionary && !track.dictionary) throw damaged("a column lacks its dictionary");
  auto page = std::make_shared<Page>(header, track.type, chunk.packing, track.row,
                                     uses_dictionary ? track.dictionary : nullptr, spares_);
  if (page->end_row() > group.end_row) throw damaged("a column has more rows than its row group");
  check_memory(*page, track);
  if (is_dictionary) track.dictionary = page;
  track.row = page->end_row();
  if (track.row == group.end_row)
    track = {.type = track.type, .row = track.row, .group = track.group + 1, .memory = track.memory};
  return page;
}

void PageFinder::check_encoding(const PageHeader& header, const Track& track) {
  const bool has_known_values = header.encoding == kPlain || header.encoding == kPlainDictionary ||
                                (header.encoding == kRleDictionary && header.type != PageHeader::kDictionary);
  const bool has_known_levels = header.level_encoding == kRle || !track.type.is_optional;
  if (has_known_values && has_known_levels && (header.is_compressed || !misstates_compression_)) return;
  has_met_other_encoding_ = true;
  throw damaged("a page has an encoding that the footer does not name");
}

void PageFinder::check_memory(const Page& page, Track& track) {
  track.memory = page.memory() + (track.dictionary ? track.dictionary->memory() : 0);
  std::uint64_t memory = 0;
  for (const Track& other : tracks_) memory += other.memory;
  if (memory <= options_.max_page_bytes) return;
  throw BadRecord("unreadable_file",
                  fmt::format("the Parquet pages here need {} of memory, and the limit is {}",
                              format_bytes(memory), format_bytes(options_.max_page_bytes)),
                  "Raise ‹--memory›, write the file with smaller pages");
}

}  // namespace tokenmill::parquet
