#include "calibration/text_source.h"

#include <algorithm>

#include "jinja/strings.h"
#include "pipeline/scheduler.h"
#include "records/fingerprint.h"
#include "tokenmill/error.h"

namespace tokenmill::calibration {
namespace {

constexpr std::size_t kBacklogBytes = std::size_t{32} << 20;

/// Passes text on as it is, so that the pipeline does the reading, with its threads and its messages.
class TextCopier final : public Encoder {
 public:
  explicit TextCopier(const ReadOptions& reading) {
    schema_.fields = reading.fields;
    schema_.columns = {{"text", ColumnLayout::text}};
  }

  const Schema& schema() const override { return schema_; }

  std::string_view encode(const Record& record, const EncoderOutput& output) const override {
    const Value& value = record.values[0];
    if (value.kind != ValueKind::text) throw wrong_type(schema_.fields[0].name, value, "text");
    output.columns[0].append_bytes(value.text);
    output.columns[0].end_row();
    return kKept;
  }

 private:
  Schema schema_;
};

/// A raw file comes as one record, since only that tells whether its last line has an end.
void split_lines(TextSource::Row file, LineRule rule, FunctionRef<void(const TextSource::Row&)> take) {
  for (; !file.text.empty(); ++file.origin) {
    const std::string_view line =
        file.text.substr(0, std::min(file.text.find('\n'), file.text.size() - 1) + 1);
    const std::string_view stripped = jinja::strip_spaces(line);
    take({rule == LineRule::strip || stripped.empty() ? stripped : line, file.origin, file.progress});
    file.text.remove_prefix(line.size());
  }
}

/// In place of the build's own message, whose remedies do not apply to a recipe.
[[noreturn]] void refuse_damage(const Input& input, std::string_view dropped_lines) {
  const Json first = Json::parse(dropped_lines.substr(0, dropped_lines.find('\n')));
  throw DataError(input.name, first.at("line").as_count(), first.at("cause").as_string(),
                  "The recipe needs the published file. Remove this copy, and get it again.");
}

class Enough : public std::exception {};

}  // namespace

TextSource::Pass TextSource::read(std::uint64_t first_rows, FunctionRef<void(const Row&)> take,
                                  const Poll& poll) const {
  const LineRule lines = recipe_lines.value_or(LineRule::none);
  Pass pass;
  std::uint64_t earlier_rows = 0;
  std::uint64_t earlier_bytes = 0;
  const auto end_source = [&](Source source) {
    source.records = pass.rows - std::exchange(earlier_rows, pass.rows);
    earlier_bytes += source.bytes;
    pass.sources.push_back(std::move(source));
  };
  const auto count_and_take = [&](const Row& row) {
    take(row);
    if (++pass.rows == first_rows) throw Enough();
  };
  const auto write = [&](std::size_t /*input*/, EncodedChunk& chunk) {
    if (recipe_lines && !chunk.dropped.empty()) refuse_damage(inputs[0], chunk.dropped);
    pass.record_counts.add(chunk.record_counts);
    std::string_view texts = chunk.rows[0].data();
    const std::uint64_t* origin = chunk.origins.data();
    for (const std::size_t size : chunk.rows[0].lengths()) {
      const Row row{texts.substr(0, size), *origin++, earlier_bytes + chunk.progress};
      lines == LineRule::none ? count_and_take(row) : split_lines(row, lines, count_and_take);
      texts.remove_prefix(size);
    }
    if (chunk.source) end_source(*chunk.source);
  };

  const TextCopier copier(reading);
  ReadOptions options = reading;
  options.skip_bad |= recipe_lines.has_value();
  if (lines != LineRule::none) options.format = InputFormat::text;
  try {
    run_schedule({inputs, 0, std::nullopt, options, copier, threads, kBacklogBytes, write, poll});
  } catch (const Enough&) {
    const Input& input = inputs[pass.sources.size()];
    end_source(
        {input.name, input.bytes, hash_input(input, kWholeInput, poll).hex(), signature_of(input).trusted});
  }
  if (pass.rows != 0) return pass;
  throw DataError(
      name(), 0,
      pass.record_counts.bad == 0 ? "there are no rows to take tokens from" : "every record is bad",
      "Check that the file is whole, and the field and format that it is read with.");
}

bool TextSource::can_be_read_twice() const { return std::ranges::all_of(inputs, &Input::can_be_read_twice); }

std::string TextSource::name() const {
  return inputs.size() == 1 ? inputs[0].name : inputs[0].name + " and the other inputs";
}

Json TextSource::to_json() const {
  Json json = Json::object({{"field", reading.fields[0].name},
                            {"format", static_cast<int>(reading.format)},
                            {"separator", reading.separator},
                            {"skip_bad", reading.skip_bad},
                            {"replace_invalid", reading.replace_invalid},
                            {"lines", static_cast<int>(recipe_lines.value_or(LineRule::none))}});
  if (!reading.encoding.empty()) json.set("encoding", reading.encoding);
  if (const std::vector<std::string>& names = reading.fields[0].fallbacks; !names.empty())
    json.set("fallback_fields", Json::Array(names.begin(), names.end()));
  return json;
}

}  // namespace tokenmill::calibration
