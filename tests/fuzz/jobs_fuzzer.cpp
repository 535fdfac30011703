// Whole jobs, for the parsers that only those reach. The first byte picks a job, and the second its options.

#include <cstdlib>

#include "base/file.h"
#include "base/utf8.h"
#include "curation/decontaminate/decontaminate.h"
#include "curation/dedup/dedup.h"
#include "curation/filter/filtering.h"
#include "fuzz_files.h"
#include "records/lent_readers.h"
#include "records/read_all.h"
#include "search/search.h"
#include "tokenmill/build.h"
#include "tokenmill/error.h"

using namespace tokenmill;
namespace fs = std::filesystem;

namespace {

const std::string kSample = TOKENMILL_SAMPLE;

const Tokenizer& sample_tokenizer() {
  static const Tokenizer tokenizer = Tokenizer::load(kSample + "/tokenizer");
  return tokenizer;
}

/// A folder's splits, partitions, dataset card and other side files.
void read_folder(const std::uint8_t* data, std::size_t size) {
  static const ScratchFolder folder;
  // PyYAML reads a real card. JSON is the part of YAML that C++ can read.
  lent_readers().read_configs = [](std::string_view yaml) -> Json {
    return Json::parse(yaml.substr(yaml.find(':') + 1));
  };
  unpack_files(data, size, folder);
  InputList list;
  list.keeps_splits = true;
  list.add(folder.path(), {});
  for (const Input& input : list.inputs) {
    Json::parse(input.partition.to_json().dump());
    if (input.kind == Input::Kind::file) Reading(input.path(), {.fields = {{"text"}}, .skip_bad = true});
  }
}

curation::MakeCuration curation_of(unsigned number, const std::string& items) {
  if (number == 0) return curation::deduplication({.exact = true});
  if (number == 1) return curation::deduplication({});
  if (number == 2) return curation::deduplication({.lines = true});
  if (number == 3) {
    curation::ItemInputs against;
    against.inputs.add(items, {});
    against.previews.add(items, {});
    return curation::make_decontamination(against, {.ngram = 3}, [] {});
  }
  filter::Options options{.rules = {std::string(filter::kRuleSetNames.at(number - 4))}, .keep_scores = true};
  return filter::make_filtering(options);
}

/// The texts of JSON lines are cut into words, lines and sentences, and the first bytes are looked for.
void curate(std::string_view lines, unsigned bits) {
  const ScratchFolder folder;
  const std::string file = folder.write("in.jsonl", lines);
  const BuildOptions options{.output = folder.path() / "in", .threads = 1};
  const DatasetName inputs[] = {build({file}, sample_tokenizer(), options).dataset};
  curation::try_curation(inputs, curation_of(bits & 7, file), 100, {.threads = 1});
  const std::vector<NamedRows> rows = open_splits(options.output);
  search(rows, lines.substr(lines.size() / 2, 1 + (bits >> 3 & 7)), {.threads = 1}, [](const Match& match) {
    if (!utf8::is_valid(match.context)) std::abort();
  });
}

struct Stop : std::exception {};

/// Gives the ids that the job writes, unless it is stopped at that call of `progress`.
std::string run_job(unsigned number, const fs::path& output, int stop_at) {
  static const ScratchFolder folder;
  static const std::string corpus = read_file(kSample + "/corpus.jsonl");
  static const std::string twice = folder.write("twice.jsonl", corpus + corpus);
  static const std::string items = folder.write("items.jsonl", corpus.substr(0, corpus.find('\n')));
  static const DatasetName inputs[] = {
      build({twice}, sample_tokenizer(), {.output = folder.path() / "twice"}).dataset};
  const auto progress = [&](const RewriteProgress& /*progress*/) {
    if (--stop_at == 0) throw Stop();
  };
  const RewriteOptions writing{.progress = progress,
                               .threads = 1,
                               .max_chunk_rows = 8,
                               .checkpoint_interval = std::chrono::seconds(0)};
  curation::publish_curation(inputs, output, curation_of(number, items), std::nullopt, writing);
  const Dataset result = Dataset::open(output);
  std::string ids;
  for (std::uint64_t row = 0; row < result.size(); ++row) ids += result.cell(row, 0).bytes();
  return ids;
}

/// A job is stopped, and what it has left is damaged: four bytes pick a file, a place in it and a value. Then
/// the job is refused, or gives what it would have given.
void resume_damaged(std::span<const std::uint8_t> edits, unsigned bits) {
  static std::string expected[8];
  const unsigned number = bits & 7;
  const ScratchFolder folder;
  if (expected[number].empty()) expected[number] = run_job(number, ScratchFolder().path() / "out", -1);
  try {
    run_job(number, folder.path() / "out", 1 + static_cast<int>(bits >> 3));
    return;
  } catch (const Stop&) {
    std::vector<fs::path> files;
    for (const auto& entry : fs::recursive_directory_iterator(folder.path())) {
      // A link would take the damage to the input.
      if (entry.is_regular_file() && entry.file_size() != 0 && entry.hard_link_count() == 1)
        files.push_back(entry);
    }
    std::ranges::sort(files);
    for (; edits.size() >= 4 && !files.empty(); edits = edits.subspan(4)) {
      const fs::path& file = files[edits[0] % files.size()];
      std::string bytes = read_file(file);
      if (bytes.empty()) continue;
      const std::size_t place = (edits[1] * 256U + edits[2]) % bytes.size();
      edits[3] == 255 ? bytes.resize(place) : void(bytes[place] = static_cast<char>(edits[3]));
      std::ofstream(file, std::ios::binary) << bytes;
    }
  }
  if (run_job(number, folder.path() / "out", -1) != expected[number]) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 2) return 0;
  try {
    if (data[0] == 'f') read_folder(data + 2, size - 2);
    if (data[0] == 't') curate({reinterpret_cast<const char*>(data) + 2, size - 2}, data[1]);
    if (data[0] == 'r') resume_damaged({data + 2, size - 2}, data[1]);
  } catch (const Error&) {
    return 0;
  } catch (const std::invalid_argument&) {
    return 0;
  }
  return 0;
}
