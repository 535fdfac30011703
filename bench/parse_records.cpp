// Extracts the field "text" from files on one thread, for scripts/parse_records.py. Every parser gets its
// chunks from tokenmill's reader, so the times differ only by the parsing.
//
//     parse_records tokenmill|simdjson-dom|simdjson-ondemand OUTPUT FILE...
//
// It prints the seconds of one pass. A second pass writes the texts to OUTPUT, each followed by a byte 0xFF.
#include <fmt/format.h>
#include <simdjson.h>

#include <chrono>
#include <cstdio>
#include <fstream>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>

#include "base/function_ref.h"
#include "records/formats.h"

namespace tokenmill {
namespace {

static_assert(kChunkPadding >= simdjson::SIMDJSON_PADDING);

class TextExtractor final : RecordSink, ReadControl {
 public:
  TextExtractor(std::string_view parser, FunctionRef<void(std::string_view)> take)
      : parser_(parser), take_(take) {
    if (parser != "tokenmill" && parser != "simdjson-dom" && parser != "simdjson-ondemand")
      throw std::invalid_argument("unknown parser");
  }

  void read(const char* path) {
    ReadOptions options;
    options.fields = {{"text"}};
    const Input input{path};
    const std::unique_ptr<RecordReader> reader = open_reader(input, options, *this);
    for (Chunk chunk; !chunk.source;) {
      reader->read(chunk);
      if (chunk.fault) throw BadRecord(chunk.fault->fault);
      parser_ == "tokenmill" ? chunk.parser->parse(chunk, *this) : parse_with_simdjson(chunk);
    }
  }

 private:
  void parse_with_simdjson(const Chunk& chunk) {
    const bool is_dom = parser_ == "simdjson-dom";
    for (const Chunk::Span& span : chunk.spans) {
      const char* line = chunk.bytes.data() + span.begin;
      if (is_dom) {
        take_(dom_.parse(line, span.size, false)["text"].get_string().value());
      } else {
        simdjson::ondemand::document record = on_demand_.iterate(line, span.size, span.size + kChunkPadding);
        take_(record["text"].get_string().value());
      }
    }
  }

  void accept(const Record& record) override { take_(record.values[0].text); }
  void reject(std::uint64_t /*line*/, const BadRecord& fault) override {
    throw std::runtime_error(fault.what());
  }
  void count(std::string_view /*name*/, std::uint64_t /*count*/) override {}
  void check_stop() override {}
  void wait_for_turn() override {}
  void run_on_calling_thread(const std::function<void()>& task) override { task(); }

  std::string_view parser_;
  FunctionRef<void(std::string_view)> take_;
  simdjson::dom::parser dom_;
  simdjson::ondemand::parser on_demand_;
};

void extract(std::string_view parser, std::span<char*> files, FunctionRef<void(std::string_view)> take) {
  TextExtractor extractor(parser, take);
  for (const char* file : files) extractor.read(file);
}

}  // namespace
}  // namespace tokenmill

int main(int count, char** arguments) try {
  if (count < 4) throw std::invalid_argument("usage: parse_records PARSER OUTPUT FILE...");
  const std::span<char*> files(arguments + 3, arguments + count);
  std::size_t bytes = 0;
  const auto start = std::chrono::steady_clock::now();
  tokenmill::extract(arguments[1], files, [&](std::string_view text) { bytes += text.size(); });
  fmt::print("{}\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());

  std::ofstream output(arguments[2], std::ios::binary);
  tokenmill::extract(arguments[1], files, [&](std::string_view text) {
    output << text << '\xFF';
    bytes -= text.size();
  });
  return bytes == 0 && output.flush() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
