// The first byte picks a parser and the second its options. The rest is either used or refused with one of
// the errors that the parser documents.

#include <array>
#include <cstdlib>
#include <cstring>

#include "base/text.h"
#include "base/utf8.h"
#include "curation/filter/rules.h"
#include "fuzz_files.h"
#include "jinja/literal.h"
#include "jinja/printing.h"
#include "options/shard.h"
#include "options/values.h"
#include "pipeline/encoded_chunk.h"
#include "records/formats.h"
#include "tokenizer/patterns/regex.h"
#include "tokenmill/build.h"
#include "tokenmill/error.h"
#include "tokenmill/loader.h"
#include "transform/condition.h"
#include "transform/row_file.h"

using namespace tokenmill;

namespace {

const std::string kSample = TOKENMILL_SAMPLE;

const Tokenizer& sample_tokenizer() {
  static const Tokenizer tokenizer = Tokenizer::load(kSample + "/tokenizer");
  return tokenizer;
}

const ScratchFolder& scratch() {
  static const ScratchFolder folder;
  return folder;
}

/// What JSON or Python notation gives can be written as JSON and read again.
void read_literal(std::string_view text, unsigned bits) {
  using namespace jinja;
  Arena arena;
  std::string_view json;
  try {
    json = to_json(arena, parse_literal(arena, text, (bits & 1) == 0 ? Notation::json : Notation::python))
               .text();
  } catch (const std::runtime_error&) {
    return;
  }
  if (!utf8::is_valid(json)) std::abort();
  parse_literal(arena, json);
}

/// Matches are in order, and cut no character.
void read_regex(std::string_view regex, unsigned bits) {
  static constexpr std::string_view kText = "It's 12345 aab\r\n\n  Éé 中文🙂_";
  std::size_t done = 0;
  compile_regex(regex, (bits & 1) == 0 ? RegexSyntax::oniguruma : RegexSyntax::fancy_regex)
      ->find_all(kText, [&](std::size_t begin, std::size_t end) {
        if (begin < done || end < begin || !utf8::is_valid(kText.substr(begin, end - begin))) std::abort();
        done = end;
      });
}

const Dataset& kept_columns() {
  static const Dataset dataset = [] {
    const std::string file = scratch().write("kept.jsonl", R"(
        {"text": "a b", "name": "é x", "n": -3, "x": 0.1, "meta": {"k": [1, "b"], "a.b": 2e9}}
        {"text": "The mill grinds.", "name": "", "n": 9007199254740993, "x": 1e30, "meta": null})");
    const BuildOptions options{.output = scratch().path() / "kept",
                               .keep = {"name:text", "n:int64", "x:float32", "meta"}};
    return build({file}, sample_tokenizer(), options).dataset;
  }();
  return dataset;
}

void read_condition(std::string_view text) try {
  const Condition condition(std::string(text), kept_columns().columns());
  for (std::uint64_t row = 0; row < kept_columns().size(); ++row)
    condition.holds_for(kept_columns().cell(row, condition.column()));
} catch (const std::domain_error&) {
  return;
}

/// What a flag is given, or a file of row numbers.
void read_value(std::string_view text, unsigned bits) {
  switch (bits & 7) {
    case 0:
      return void(parse_amount(text));
    case 1:
      return void(parse_rows(text));
    case 2:
      return void(parse_fraction(text));
    case 3:
      return void(parse_bytes(text));
    case 4:
      return void(parse_shard(text));
    case 5:
      return void(resolve_escapes(text));
    case 6: {
      const std::vector<std::string> sets(filter::kRuleSetNames.begin(), filter::kRuleSetNames.end());
      const std::vector<std::string> parts = split_at(text, '=');
      if (!parts.empty())
        Json::parse(filter::Settings(sets, {{parts.front(), parts.back()}}).to_json().dump());
      return;
    }
    default:
      for (const std::uint64_t row : read_row_numbers(scratch().write("rows", text), 1000)) {
        if (row >= 1000) std::abort();
      }
  }
}

Json laid_over(Json base, const Json& changes) {
  if (base.is_array() && changes.is_array()) {
    Json::Array items = changes.as_array();
    for (std::size_t i = 0; i < std::min(items.size(), base.as_array().size()); ++i)
      items[i] = laid_over(base.as_array()[i], items[i]);
    return items;
  }
  if (!base.is_object() || !changes.is_object()) return changes;
  for (const auto& [name, value] : changes.as_object()) base.set(name, laid_over(base[name], value));
  return base;
}

/// A loader that has taken a state serves from it, and takes its own state back.
void read_loader_state(std::string_view position, unsigned bits) {
  static const Dataset dataset =
      build({kSample + "/corpus.jsonl"}, sample_tokenizer(), {.output = scratch().path() / "data"}).dataset;
  std::vector<WeightedDataset> mix{{dataset, 1}};
  if ((bits & 4) != 0) mix.push_back({kept_columns(), 2});
  Loader loader(mix, {.layout = static_cast<BatchLayout>((bits & 3) % 3),
                      .batch_size = 2,
                      .length = 64,
                      .pad_id = 0,
                      .columns = std::vector<std::string>(),
                      .threads = 0,
                      .shuffle_blocks = (bits & 8) != 0});
  // Mutation would hardly ever keep the fingerprints intact.
  Json state = Json::parse(loader.state());
  try {
    const Json changes = Json::parse(position);
    state = laid_over(state, changes);
  } catch (const JsonError&) {
    return;
  }
  loader.restore(state.dump(), (bits & 64) == 0);
  loader.next();
  loader.trace(loader.step() / 2);
  loader.restore(loader.state());
}

struct OneThread final : ReadControl {
  void check_stop() override {}
  void wait_for_turn() override {}
  void run_on_calling_thread(const std::function<void()>& task) override { task(); }
};

/// Each record of JSON lines is dropped or gives a row in every column.
void encode_records(std::string_view lines, const Encoder& encoder) {
  const Input input{scratch().write("input.jsonl", lines)};
  ReadOptions reading;
  reading.fields = encoder.schema().fields;
  reading.skip_bad = true;
  if (reading.fields.size() > kMaxFields) return;
  OneThread control;
  const std::unique_ptr<RecordReader> reader = open_reader(input, reading, control);
  ChunkEncoder chunks(encoder, true, 1, [] {});
  EncodedChunk result;
  while (!result.source) {
    Chunk chunk;
    reader->read(chunk);
    result.clear();
    chunks.encode(chunk, input, 0, result);
    for (const ColumnBatch& column : result.rows) {
      if (column.rows() != result.origins.size()) std::abort();
    }
  }
}

std::unique_ptr<Encoder> chat_encoder(unsigned bits) {
  BuildOptions options{.kind = "chat"};
  options.chat = {.chat_template = kSample + "/chat_template.jinja",
                  .model_name = {"N"},
                  .parse_arguments = (bits & 1) != 0,
                  .row_per_answer = (bits & 2) != 0,
                  .pairs = (bits & 4) != 0,
                  .loss_scale = (bits & 8) != 0,
                  .too_long = static_cast<ChatOptions::TooLong>(bits >> 4 & 3)};
  options.chat.unpaired = (bits & 132) == 128;
  if ((bits & 48) != 0) options.max_length = 48;
  if ((bits & 64) == 0) {
    options.chat.chat_template =
        "{{ tools | tojson }}{% for m in messages %}<{{ m.role }}>{{ m.content }}"
        "{{ m.tool_calls | default('') | tojson }}{{ eos_token }}{% endfor %}"
        "{% if add_generation_prompt %}<assistant>{% endif %}";
  }
  return make_encoder(sample_tokenizer(), options);
}

void read_chats(std::string_view lines, unsigned bits) {
  static std::array<std::unique_ptr<Encoder>, 256> encoders;
  if (!encoders.at(bits)) encoders.at(bits) = chat_encoder(bits);
  encode_records(lines, *encoders.at(bits));
}

/// Pillow, PyAV and soundfile read the real headers, so this takes any numbers for what they found.
MediaHeader header_from(const MediaFile& file) {
  std::array<std::uint32_t, 4> numbers{};
  std::memcpy(numbers.data(), file.bytes.data(), std::min(file.bytes.size(), sizeof numbers));
  return {numbers[0], numbers[1], file.bytes.size() % 2 != 0, numbers[2], numbers[3] / 8.0};
}

/// The files of a model with a processor, and "records".
void read_media_chats(const std::uint8_t* data, std::size_t size) {
  static const ScratchFolder model;
  unpack_files(data, size, model);
  if (!std::filesystem::is_regular_file(model.path() / "records")) return;
  const BuildOptions options{.kind = "chat", .media_reader = header_from};
  encode_records(read_file(model.path() / "records"), *make_encoder(Tokenizer::load(model.path()), options));
}

void read_ids(std::string_view lines, unsigned bits) {
  BuildOptions options{.kind = "ids"};
  if ((bits & 1) != 0) options.keep = {"labels", "attention_mask"};
  if ((bits & 2) != 0) options.eod = "<|endoftext|>";
  options.prompt.seq2seq = (bits & 4) != 0;
  encode_records(lines, *make_encoder(sample_tokenizer(), options));
}

/// The first line is a definition file.
void read_named_chats(std::string_view text, unsigned bits) {
  constexpr const char* kRules[] = {"", "hermes", "react", "ignore_empty_think"};
  const std::string_view definition = text.substr(0, text.find('\n'));
  BuildOptions options{.kind = "chat", .media_reader = header_from};
  options.chat.chat_template = scratch().write("definition.json", definition);
  if ((bits & 3) != 0) options.chat.weigh = {kRules[bits & 3]};
  options.chat.loss_scale = true;
  options.chat.too_long = static_cast<ChatOptions::TooLong>(bits >> 4 & 3);
  if ((bits & 48) != 0) options.max_length = 48;
  encode_records(text.substr(definition.size()), *make_encoder(sample_tokenizer(), options));
}

/// The first line is the template, and after a tab that of the target.
void read_prompts(std::string_view text, unsigned bits) {
  constexpr const char* kTasks[] = {"",
                                    "glue/stsb",
                                    "superglue/wic",
                                    "superglue/wsc",
                                    "superglue/copa",
                                    "superglue/record",
                                    "superglue/multirc",
                                    "superglue/boolq"};
  BuildOptions options{.kind = "prompt"};
  const std::string_view line = text.substr(0, text.find('\n'));
  options.prompt.format = line.substr(0, line.find('\t'));
  options.prompt.target = line.substr(std::min(options.prompt.format.size() + 1, line.size()));
  options.prompt.seq2seq = (bits & 32) != 0 && !options.prompt.target.empty();
  options.prompt.task = kTasks[bits & 7];
  if ((bits & 8) != 0) options.max_length = 24;
  if ((bits & 16) != 0) options.prompt.task_style = 1;
  encode_records(text.substr(line.size()), *make_encoder(sample_tokenizer(), options));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 2) return 0;
  const std::string_view text(reinterpret_cast<const char*>(data) + 2, size - 2);
  if (!utf8::is_valid(text)) return 0;
  try {
    if (data[0] == 'l') read_literal(text, data[1]);
    if (data[0] == 'r') read_regex(text, data[1]);
    if (data[0] == 's') read_loader_state(text, data[1]);
    if (data[0] == 'c') read_chats(text, data[1]);
    if (data[0] == 'd') read_named_chats(text, data[1]);
    if (data[0] == 'p') read_prompts(text, data[1]);
    if (data[0] == 'i') read_ids(text, data[1]);
    if (data[0] == 'm') read_media_chats(data + 2, size - 2);
    if (data[0] == 'w') read_condition(text);
    if (data[0] == 'v') read_value(text, data[1]);
  } catch (const Error&) {
    return 0;
  } catch (const std::invalid_argument&) {
    return 0;
  }
  return 0;
}
