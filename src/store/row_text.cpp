#include "store/row_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json_number.h"
#include "base/printable.h"
#include "store/dtype.h"
#include "store/id_range.h"
#include "store/stored_dataset.h"
#include "tokenizer/engine.h"
#include "tokenmill/error.h"

namespace tokenmill {

RowDecoder::RowDecoder(Dataset dataset, const std::optional<Tokenizer>& tokenizer, bool as_residues)
    : dataset_(std::move(dataset)),
      tokenizer_(tokenizer ? *tokenizer : dataset_.tokenizer()),
      added_(reader_.manifest().added) {
  if (as_residues || reader_.manifest().traits.decoding == Decoding::residues)
    residues_.emplace(tokenizer_.engine());
  for (std::size_t i = 0; i < dataset_.columns().size(); ++i) {
    const Column& column = dataset_.columns()[i];
    if (reader_.manifest().roles[i] == ColumnRole::letter_case && column.dtype == Dtype::uint8 &&
        column.index == dataset_.columns()[0].name)
      case_column_ = i;
  }
  if (reader_.manifest().tokenizer) return;
  const TokenizerEngine& engine = tokenizer_.engine();
  added_.prefix.assign(engine.prefix_ids().begin(), engine.prefix_ids().end());
  added_.suffix.assign(engine.suffix_ids().begin(), engine.suffix_ids().end());
  guessed_eod_ = engine.eos_id();
}

bool RowDecoder::take_ids(const Cell& cell, Buffer<TokenId>& ids) const {
  ids.clear();
  if (append_as_ids(cell, tokenizer_.id_limit(), ids)) return true;
  const std::int32_t spare = spare_id_of(reader_.manifest());
  if (!are_below(cell, tokenizer_.id_limit(), spare)) return false;
  ids.resize(static_cast<std::size_t>(std::remove(ids.begin(), ids.end(), static_cast<TokenId>(spare)) -
                                      ids.begin()));
  return true;
}

void RowDecoder::append_text(std::uint64_t row, Buffer<TokenId>& ids, Buffer<char>& text) const {
  if (!take_ids(reader_.read_any_ids(row), ids)) {
    throw DatasetError(
        fmt::format("row {} of {} holds an id outside the tokenizer's {} ids", row,
                    dataset_.stored().locate(row).part.columns[0].file().name(), tokenizer_.id_limit()),
        "The data was made with another tokenizer, or it is damaged.");
  }
  std::span<const TokenId> body = ids.span();
  const auto& [prefix, suffix] = added_;
  if (!body.empty() && body.back() == guessed_eod_) body = body.first(body.size() - 1);
  if (body.size() >= suffix.size() && std::ranges::equal(body.last(suffix.size()), suffix)) {
    body = body.first(body.size() - suffix.size());
  }
  if (body.size() >= prefix.size() && std::ranges::equal(body.first(prefix.size()), prefix)) {
    body = body.subspan(prefix.size());
  }
  if (!residues_) return tokenizer_.engine().decode(body, text);
  const auto start = static_cast<std::size_t>(body.data() - ids.data());
  residues_->append(body, case_column_ ? dataset_.cell(row, *case_column_).bytes().substr(start) : "", text);
}

void RowDecoder::append_part(std::uint64_t row, std::uint64_t begin, std::uint64_t end, Buffer<TokenId>& ids,
                             Buffer<char>& text) const {
  const std::uint64_t size = reader_.size(row);
  if (begin == 0 && end >= size) return append_text(row, ids, text);
  const auto read = [&](std::uint64_t first, std::uint64_t count) {
    if (!take_ids(reader_.read(row, 0, first, count), ids))
      throw DatasetError(fmt::format("row {} holds an id outside the tokenizer's", row));
    return ids.span();
  };
  const auto& [prefix, suffix] = added_;
  if (std::ranges::equal(read(0, prefix.size()), prefix))
    begin = std::max<std::uint64_t>(begin, prefix.size());
  if (size >= suffix.size() && std::ranges::equal(read(size - suffix.size(), suffix.size()), suffix))
    end = std::min(end, size - suffix.size());
  if (begin >= end) return;
  if (!residues_) return tokenizer_.engine().decode(read(begin, end - begin), text);
  residues_->append(read(begin, end - begin),
                    case_column_ ? reader_.read(row, *case_column_, begin, end - begin).bytes() : "", text);
}

void append_cell_json(const Column& column, const Cell& cell, std::string& out) {
  if (column.layout == ColumnLayout::text) return append_json_string(out, cell.bytes());
  if (column.layout == ColumnLayout::json) {
    out += cell.bytes();
    return;
  }
  const bool scalar = column.layout == ColumnLayout::fixed && column.shape.empty();
  if (!scalar) out += '[';
  with_type(cell.dtype, [&]<typename T>(T) {
    for (std::size_t i = 0; i < cell.size; ++i) {
      if (i != 0) out += ',';
      append_json_number(out, +static_cast<const T*>(cell.data)[i]);
    }
  });
  if (!scalar) out += ']';
}

}  // namespace tokenmill
