#include <gtest/gtest.h>

#include <random>

#include "base/file.h"
#include "base/hash.h"
#include "base/printable.h"
#include "records/compression.h"
#include "records/read_all.h"
#include "scratch_folder.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

using Events = std::vector<std::string>;

const std::string kLong(200, 'x');

ReadOptions options_for(InputFormat format, std::size_t chunk_bytes, std::string separator = "") {
  ReadOptions options;
  options.fields = {{"text"}};
  options.format = format;
  options.separator = std::move(separator);
  options.skip_bad = true;
  options.chunk_bytes = chunk_bytes;
  options.max_record_bytes = 100;
  return options;
}

std::string compressed(std::string_view bytes, Compression compression) {
  Buffer<char> out;
  compress(bytes, compression, out);
  return std::string(out.view());
}

struct Case {
  InputFormat format;
  std::string content;
  Events events;
  std::string separator{};
};

const Case kCases[] = {
    {InputFormat::jsonl,
     "{\"text\": \"a\\n\"}\r\n\n{\"text\": \"" + kLong + "\"}\n{\"text\"\n{\"text\":\"é\"}",
     {"1 a\n", "3 !too_large", "4 !invalid_json", "5 é"}},
    {InputFormat::json,
     "[{\"text\": \"]\\\"\\\\\"},\n\"" + kLong + "\",\n7,\n{\"text\":\n\"b\"} ]\n[\"c\"]\n",
     {"1 ]\"\\", "2 !too_large", "3 !wrong_type", "4 b", "6 c"}},
    {InputFormat::json, "{\n\"text\": \"a\"\n}{\n\"text\": \"b\"\n}", {"1 a", "3 b"}},
    {InputFormat::json, "[\"a\",\n\"b\"", {"1 a", "2 b", "2 !cut_off"}},
    {InputFormat::csv,
     "T\n\nn,text\n1,\"a\"\"\n,\"\r\n2,\"" + kLong + "\n\"\n3,5\" b\n4,\"\"",
     {"4 a\"\n,", "6 !too_large", "8 5\" b", "9 "}},
    {InputFormat::lines, "a\r\n\r\n" + kLong + "\r\nb\rc", {"1 a", "2 ", "3 !too_large", "4 b\rc"}},
    {InputFormat::paragraphs, " \na\nb\n \t\n" + kLong + "\nx\n\nc\n ", {"2 a\nb", "5 !too_large", "8 c"}},
    {InputFormat::text, "a<<end>" + kLong + "<end>b\n<end>\n", {"1 a<", "1 !too_large", "1 b\n"}, "<end>"},
    {InputFormat::fasta, ">p>q\nAB\nC\n>r\n" + kLong + "\n>s\nD", {"1 ABC", "4 !too_large", "6 D"}},
    {InputFormat::lines,
     std::string("\xFF\xFE"
                 "a\0\x3D\xD8\x42\xDE\n\0b\0",
                 12),
     {"1 a🙂", "2 b"}},
};

TEST(Readers, GiveTheSameRecordsForAnyChunkSizeAndFromAnyPosition) {
  const ScratchFolder folder;
  for (const auto& [format, content, events, separator] : kCases) {
    for (const std::string& bytes : {content, compressed(content, Compression::gzip)}) {
      const std::string path = folder.write("input", bytes);
      for (std::size_t size = 1; size < 400; size += 1 + size / 16) {
        const ReadOptions options = options_for(format, size, separator);
        const Reading whole(path, options);
        ASSERT_EQ(whole.events, events) << printable(content) << " in chunks of " << size;
        for (const auto& [position, before] : whole.stops) {
          const Reading rest(path, options, &position);
          ASSERT_EQ(rest.events, Events(events.begin() + before, events.end())) << printable(content);
          ASSERT_EQ(rest.digest, hash128(bytes));
        }
      }
    }
  }
}

TEST(Readers, ReadMutatedInputAlikeInSmallAndLargeChunks) {
  const ScratchFolder folder;
  std::mt19937 rng(1);
  for (int round = 0; round < 3000; ++round) {
    Case mutated = kCases[rng() % std::size(kCases)];
    for (auto edits = 1 + rng() % 4; edits > 0; --edits) {
      const char byte = "\"\\\n\r ,[]{}>\xFF"[rng() % 12];
      mutated.content.replace(rng() % mutated.content.size(), rng() % 2, rng() % 2, byte);
    }
    const std::string path = folder.write("input", mutated.content);
    ReadOptions small = options_for(mutated.format, 1 + rng() % 40, mutated.separator);
    ReadOptions large = options_for(mutated.format, 4096, mutated.separator);
    small.max_record_bytes = large.max_record_bytes = 4096;
    ASSERT_EQ(Reading(path, small).events, Reading(path, large).events) << printable(mutated.content);
  }
}

TEST(Readers, TakeTheHeaderFromTheLineThatIsNamed) {
  const ScratchFolder folder;
  ReadOptions options = options_for(InputFormat::csv, 4096);
  const std::string path = folder.write("input", "text,\"\"\n\nn,text\n1,a\n");
  EXPECT_EQ(Reading(path, options).events, (Events{"3 !invalid_row", "4 !invalid_row"}));
  options.header_line = 3;
  EXPECT_EQ(Reading(path, options).events, Events{"4 a"});
  for (const std::uint64_t line : {0, 2, 5, 1000}) {
    options.header_line = line;
    EXPECT_EQ(Reading(path, options).events, Events{"0 !invalid_row"}) << line;
  }
  options.header_line = 1;
  EXPECT_EQ(Reading(folder.write("input", "Title\n\ntext\n"), options).events, Events{"3 !missing_field"});
  options.header_line = 2;
  EXPECT_EQ(Reading(folder.write("input", "\"Open quote\nn;text\n1;a\n"), options).events, Events{"3 a"});
}

TEST(Readers, DropTheSpaceAfterASeparatorAsTheHeaderOrTheOptionsSay) {
  const ScratchFolder folder;
  ReadOptions options = options_for(InputFormat::csv, 4096);
  for (const bool is_spaced : {false, true}) {
    const std::string path = folder.write("input", is_spaced ? "n, text\n1, a\n" : "n,text\n1, a\n");
    options.skip_initial_space.reset();
    EXPECT_EQ(Reading(path, options).events, Events{is_spaced ? "2 a" : "2  a"});
    options.skip_initial_space = !is_spaced;
    EXPECT_EQ(Reading(path, options).events, Events{is_spaced ? "2  a" : "2 a"});
  }
}

std::string many_lines() {
  std::string lines;
  for (int i = 0; i < 60'000; ++i) lines += "{\"text\": \"" + std::to_string(i) + "\"}\n";
  return lines;
}

TEST(Readers, GoOnInAPlainFileWithoutReadingItsStartAgain) {
  const ScratchFolder folder;
  std::string lines = many_lines();
  const ReadOptions options = options_for(InputFormat::jsonl, 100'000);
  const Reading whole(folder.write("input", lines), options);
  const Reading::Stop& stop = whole.stops.at(5);
  const std::string digest = hash128(lines);
  const Reading rest(folder.write("input", lines.replace(200'000, 1000, 1000, '?')), options, &stop.position);
  EXPECT_EQ(rest.events, Events(whole.events.begin() + stop.events, whole.events.end()));
  EXPECT_EQ(rest.digest, digest);
}

TEST(Readers, RefuseAFileThatShrinksOrGrowsMeanwhile) {
  const ScratchFolder folder;
  const std::string lines = many_lines();
  for (const std::size_t size : {std::size_t{0}, lines.size() / 2, lines.size() + 1}) {
    const std::string path = folder.write("input", lines);
    const ReadOptions options = options_for(InputFormat::jsonl, 1000);
    EXPECT_THROW(Reading(path, options, nullptr, [&] { std::filesystem::resize_file(path, size); }),
                 DataError);
  }
}

TEST(Readers, ReadGzipHeadersThatSpanTwoBlocks) {
  const ScratchFolder folder;
  std::string named = compressed("b\n", Compression::gzip);
  named[3] |= 8;
  named.insert(10, std::string("name.txt\0", 9));
  const std::string first = compressed("a\n", Compression::gzip);
  for (std::size_t start = (64 << 10) - 24; start < (64 << 10) + 24; ++start) {
    const std::string path = folder.write("input", first + std::string(start - first.size(), '\0') + named);
    ASSERT_EQ(Reading(path, options_for(InputFormat::lines, 4096)).events, (Events{"1 a", "2 b"})) << start;
  }
}

}  // namespace
}  // namespace tokenmill
