// The first byte picks a parser and the second its options. The rest is either used or refused with one of
// the errors that the parser documents.

#include <array>
#include <cstdlib>

#include "base/utf8.h"
#include "jinja/literal.h"
#include "jinja/printing.h"
#include "pipeline/encoded_chunk.h"
#include "records/formats.h"
#include "scratch_folder.h"
#include "tokenizer/patterns/regex.h"
#include "tokenmill/build.h"
#include "tokenmill/error.h"
#include "tokenmill/loader.h"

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

/// A loader that has taken a state serves from it, and takes its own state back.
void read_loader_state(std::string_view position, unsigned bits) {
  static const Dataset dataset =
      build({kSample + "/corpus.jsonl"}, sample_tokenizer(), {.output = scratch().path() / "data"}).dataset;
  Loader loader(dataset, {.layout = static_cast<BatchLayout>(bits % 3),
                          .batch_size = 2,
                          .length = 64,
                          .pad_id = 0,
                          .threads = 0});
  // Mutation would hardly ever keep the fingerprints intact.
  Json state = Json::parse(loader.state());
  try {
    const Json changes = Json::parse(position);
    for (const auto& [name, value] : changes.as_object()) state.set(name, value);
  } catch (const JsonError&) {
    return;
  }
  loader.restore(state.dump());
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

/// The first line is a definition file.
void read_named_chats(std::string_view text, unsigned bits) {
  constexpr const char* kRules[] = {"", "hermes", "react", "ignore_empty_think"};
  const std::string_view definition = text.substr(0, text.find('\n'));
  BuildOptions options{.kind = "chat"};
  options.chat.chat_template = scratch().write("definition.json", definition);
  if ((bits & 3) != 0) options.chat.weigh = {kRules[bits & 3]};
  options.chat.loss_scale = true;
  options.chat.too_long = static_cast<ChatOptions::TooLong>(bits >> 4 & 3);
  if ((bits & 48) != 0) options.max_length = 48;
  encode_records(text.substr(definition.size()), *make_encoder(sample_tokenizer(), options));
}

/// The first line is the template.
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
  options.prompt.format = text.substr(0, text.find('\n'));
  options.prompt.task = kTasks[bits & 7];
  if ((bits & 8) != 0) options.max_length = 24;
  if ((bits & 16) != 0) options.prompt.task_style = 1;
  encode_records(text.substr(options.prompt.format.size()), *make_encoder(sample_tokenizer(), options));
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
  } catch (const Error&) {
    return 0;
  } catch (const std::invalid_argument&) {
    return 0;
  }
  return 0;
}
