#include "pipeline/short_records.h"

#include "tokenizer/refusal.h"

namespace tokenmill {

bool ShortRecords::take(const Record& record) {
  std::size_t size = 0;
  for (const Value& value : record.values) size += value.text.size();
  if (size > kMaxRecordBytes || record.values[0].kind != ValueKind::text) return false;
  if (lines_.empty()) {
    bytes_.clear();
    values_.clear();
    texts_.clear();
    bytes_.prepare(kEnoughBytes + kMaxRecordBytes);
  }
  texts_.push_back({bytes_.end(), record.values[0].text.size()});
  for (const Value& value : record.values) {
    values_.push_back({value.kind, {bytes_.end(), value.text.size()}});
    bytes_.append(value.text);
  }
  lines_.push_back(record.line);
  return true;
}

void ShortRecords::release(const PlainText& text, FunctionRef<void(const Record&, const ReadyIds*)> use) {
  const std::span<const std::uint64_t> lines = lines_.span();
  if (lines.empty()) return;
  lines_.clear();
  ids_.clear();
  EncodedText* const results = results_.prepare(lines.size());
  const std::size_t fields = values_.size() / lines.size();
  const auto record = [&](std::size_t i) {
    return Record{lines[i], values_.span().subspan(i * fields, fields)};
  };
  try {
    text.engine->encode_all(texts_.span(), ids_, results, text.options);
  } catch (const SlowPattern&) {
    // One by one, the fault finds its record.
    for (std::size_t i = 0; i < lines.size(); ++i) use(record(i), nullptr);
    return;
  }
  for (std::size_t i = 0, start = 0; i < lines.size(); start = results[i++].end) {
    const ReadyIds ready{ids_.span().subspan(start, results[i].end - start), results[i].special_tokens};
    use(record(i), &ready);
  }
}

}  // namespace tokenmill
