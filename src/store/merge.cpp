#include "store/merge.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/printable.h"
#include "base/text.h"
#include "store/account.h"
#include "store/dataset_writer.h"
#include "store/stored_dataset.h"
#include "store/verify.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBatchBytes = std::size_t{1} << 20;

std::string describe_columns(const Manifest& manifest) {
  std::string text;
  for (const Column& column : manifest.columns) {
    const bool numbers = column.layout == Layout::ragged || column.layout == Layout::fixed;
    text += fmt::format("{}{} ({})", text.empty() ? "" : ", ", quote(column.name),
                        numbers                         ? name_of(column.dtype)
                        : column.layout == Layout::text ? "text"
                                                        : "json");
  }
  return text;
}

std::string describe_tokenizer(const Manifest& manifest) {
  if (!manifest.tokenizer) return "none";
  return fmt::format("{} ({})", quote(manifest.tokenizer->name),
                     printable(manifest.tokenizer->fingerprint.substr(0, 8)));
}

std::string describe_added(const Manifest& manifest) {
  return fmt::format("[{}] text [{}]", fmt::join(manifest.added.prefix, " "),
                     fmt::join(manifest.added.suffix, " "));
}

void check_alike(const StoredDataset& first, const StoredDataset& other) {
  const Manifest& a = first.manifest;
  const Manifest& b = other.manifest;
  const auto require = [&](bool alike, std::string_view what, auto describe) {
    if (alike) return;
    throw DatasetError(
        fmt::format("cannot merge unlike {}: {} has {}, but {} has {}", what, printable(first.path.string()),
                    describe(a), printable(other.path.string()), describe(b)),
        "Give both to `tokenmill build`, which encodes them anew.");
  };
  const auto fingerprint = [](const Manifest& manifest) {
    return manifest.tokenizer ? manifest.tokenizer->fingerprint : "";
  };
  require(fingerprint(a) == fingerprint(b), "tokenizers", describe_tokenizer);
  require(a.columns == b.columns, "columns", describe_columns);
  require(a.kind == b.kind, "kinds of data", [](const Manifest& manifest) { return quote(manifest.kind); });
  require(describe_added(a) == describe_added(b), "added ids", describe_added);
}

class Merger {
 public:
  Merger(const Staging& staging, const Manifest& manifest, bool with_origins,
         const std::function<void()>& poll)
      : writer(staging, manifest.columns), with_origins_(with_origins), poll_(poll) {
    for (const Column& column : manifest.columns) batch_.emplace_back(column);
  }

  void add(const StoredDataset& dataset) {
    for (std::size_t i = 0; i < dataset.parts.size(); ++i) {
      const StoredPart& part = *dataset.parts[i];
      if (sources_ + part.sources().size() > kMostSources)
        throw DatasetError("the datasets have too many sources to be merged");
      add_rows(part);
      writer.copy_sources_and_dropped(dataset, i);
      sources_ += part.sources().size();
    }
  }

  DatasetWriter writer;

 private:
  /// Document by document, since a foreign pair may have several rows in each, or none.
  void add_rows(const StoredPart& part) {
    const PairIndex& index = *part.columns[0].index();
    std::size_t bytes = 0;
    for (std::uint64_t document = 0; document < index.documents(); ++document) {
      for (std::uint64_t row = index.boundary(document); row < index.boundary(document + 1); ++row)
        bytes += add_row(part, row);
      batch_[0].end_document();
      if (bytes < kBatchBytes && document + 1 < index.documents()) continue;
      writer.append(batch_, origins_.span());
      for (ColumnBatch& column : batch_) column.rewind({});
      for (const ColumnReader& column : part.columns) column.release();
      origins_.clear();
      bytes = 0;
      poll_();
    }
  }

  std::size_t add_row(const StoredPart& part, std::uint64_t row) {
    std::size_t bytes = sizeof(std::uint64_t);
    for (std::size_t i = 0; i < batch_.size(); ++i) {
      const std::string_view cell = part.columns[i].cell(row).bytes();
      batch_[i].append_bytes(cell);
      batch_[i].end_row();
      bytes += cell.size();
    }
    if (with_origins_) origins_.push_back(part.origin_entry(row) + (sources_ << kOriginLineBits));
    return bytes;
  }

  bool with_origins_;
  const std::function<void()>& poll_;
  RowBatch batch_;
  Buffer<std::uint64_t> origins_;
  std::uint64_t sources_ = 0;
};

}  // namespace

Dataset merge(std::span<const fs::path> inputs, const fs::path& output, const std::function<void()>& poll) {
  const fs::path place = resolve_output(output);
  check_replaceable(place);
  std::vector<Dataset> datasets;
  for (const fs::path& input : inputs) datasets.push_back(Dataset::open(input));
  const StoredDataset& first = datasets.at(0).stored();
  Account account;
  bool with_origins = true;
  for (const Dataset& dataset : datasets) {
    const StoredDataset& stored = dataset.stored();
    check_alike(first, stored);
    account.add(Account::from_json(stored.manifest.records));
    with_origins &=
        std::ranges::none_of(stored.parts, [](const auto& part) { return part->origins.bytes().empty(); });
  }
  // New checksums must not come to vouch for damaged bytes.
  for (const fs::path& input : inputs) {
    if (const auto faults = verify(input, std::nullopt, poll); !faults.empty()) throw DatasetError(faults[0]);
  }

  Manifest manifest = first.manifest;
  manifest.parts.clear();
  manifest.records = account.read() == 0 ? Json() : account.to_json();
  manifest.build = Json::object({{"merged", datasets.size()}});
  const auto has_same_options = [&](const Dataset& dataset) {
    return dataset.stored().manifest.build["options"] == first.manifest.build["options"];
  };
  if (std::ranges::all_of(datasets, has_same_options))
    manifest.build.set("options", first.manifest.build["options"]);

  Staging staging(place, poll);
  staging.clear();
  Merger merger(staging, manifest, with_origins, poll);
  merger.writer.copy_tokenizer(first);
  for (const Dataset& dataset : datasets) merger.add(dataset.stored());
  merger.writer.finish(std::move(manifest));
  staging.publish_as(place);
  return Dataset::open(output);
}

}  // namespace tokenmill
