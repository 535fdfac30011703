#include "store/dataset_writer.h"

#include <algorithm>

#include "base/threads.h"
#include "base/utf8.h"
#include "base/without_sync.h"
#include "store/block_checksums.h"
#include "store/direct_write.h"
#include "store/upload/piece_file.h"
#include "store/upload/sent_files.h"

namespace tokenmill {
namespace {

constexpr std::size_t kMinBytesForThread = std::size_t{256} << 10;

std::unique_ptr<PieceSender> sender_for(const Staging& staging) {
  const std::optional<Destination>& destination = staging.destination();
  const std::uint64_t piece_bytes =
      destination ? UploadStore::installed->piece_bytes(destination->output) : 0;
  if (!destination || piece_bytes == 0) return nullptr;
  return std::make_unique<PieceSender>(PieceSender{*destination, staging.scratch(), piece_bytes});
}

}  // namespace

DatasetWriter::DatasetWriter(const Staging& staging, std::span<const Column> columns, const Json& saved)
    : staging_(staging),
      folder_(staging.folder()),
      sender_(sender_for(staging)),
      origins_(folder_ / kOriginFile, staging.scratch(), saved, sender_.get()),
      // A restart reads this one, so it stays on the disk.
      sources_(folder_ / kSourcesFile, saved),
      dropped_(folder_ / kDroppedFile, saved, sender_.get()),
      rows_(saved.is_null() ? 0 : saved.at("rows").as_count()) {
  for (const Column& column : columns)
    columns_.emplace_back(folder_, staging.scratch(), column, saved, sender_.get());
}

DatasetWriter::~DatasetWriter() = default;

void DatasetWriter::append(const RowBatch& batch, std::span<const std::uint64_t> origins, LateWrites* late) {
  for (std::size_t i = 0; i < batch.size(); ++i) columns_[i].append(batch[i], late);
  origins_.append(bytes_of(origins));
  rows_ += batch.front().rows();
}

void DatasetWriter::add_source(const Source& source) {
  std::string line;
  append_source_line(source, line);
  sources_.append(line);
}

void DatasetWriter::add_dropped(std::string_view lines) { dropped_.append(lines); }

void DatasetWriter::add_tokenizer_files(const std::map<std::string, std::string_view>& files) {
  std::filesystem::create_directory(folder_ / kTokenizerFolder);
  for (const auto& [name, bytes] : files) {
    const File& file = tokenizer_files_.emplace_back(File::create(folder_ / kTokenizerFolder / name));
    file.write_at(bytes, 0);
    file.start_write_back();
    tokenizer_checksums_[name] = {bytes.size(), hash128(bytes)};
  }
}

void DatasetWriter::start_tokenizer_files(std::map<std::string, std::string_view> files) {
  // The disk takes longer for a large tokenizer than a small job does for all else.
  const auto largest =
      std::ranges::max_element(files, {}, [](const auto& file) { return file.second.size(); });
  if (largest == files.end() || largest->second.size() < kMinBytesForThread || WithoutSync::holds())
    return add_tokenizer_files(files);
  const auto [name, bytes] = *largest;
  files.erase(largest);
  std::filesystem::create_directory(folder_ / kTokenizerFolder);
  tokenizer_copy_ = std::async([file = File::create(folder_ / kTokenizerFolder / name), content = bytes] {
    write_directly(file, content);
    file.sync();
  });
  tokenizer_checksums_[name] = {bytes.size(), hash128(bytes)};
  add_tokenizer_files(files);
}

Json DatasetWriter::save() {
  Json saved = Json::object({{"rows", rows_}});
  for (ColumnWriter& column : columns_) column.save(saved);
  origins_.save(saved);
  for (AppendFile* file : {&sources_, &dropped_}) file->save(saved);
  File::open(folder_).sync();
  return saved;
}

void DatasetWriter::finish(Manifest manifest) {
  staging_.check_held();
  complete_roles(manifest);
  manifest.files.clear();
  Part& part = manifest.parts.emplace_back();
  part.rows = rows_;
  // All write-back starts before the first sync, so that the disk can take it in one go.
  AppendFile blocks(folder_ / kBlockChecksumsFile, {}, sender_.get());
  for (ColumnWriter& column : columns_) column.finish(part.files, &blocks);
  origins_.finish(part.files, &blocks);
  for (AppendFile* file : {&blocks, &sources_, &dropped_}) file->finish(part.files);
  for (const auto& [name, checksum] : tokenizer_checksums_) manifest.tokenizer->files[name] = checksum;
  if (origins_.size() == 0) {
    part.files.erase(std::string(kOriginFile));
    std::filesystem::remove(origins_.path());
  }

  // Side by side, the syncs share their waits for the disk or the server.
  std::vector<std::function<void()>> syncs;
  syncs.reserve(columns_.size() + tokenizer_files_.size());
  for (const ColumnWriter& column : columns_) syncs.emplace_back([&column] { column.sync(); });
  for (const File* file : {&origins_.file(), &blocks.file(), &sources_.file(), &dropped_.file()})
    syncs.emplace_back([file] { file->sync(); });
  for (const File& file : tokenizer_files_) syncs.emplace_back([&file] { file.sync(); });
  if (!tokenizer_checksums_.empty())
    syncs.emplace_back([this] { File::open(folder_ / kTokenizerFolder).sync(); });
  constexpr unsigned kMaxSyncsAtOnce = 8;
  if (!WithoutSync::holds()) parallel_for(syncs.size(), kMaxSyncsAtOnce, [&](std::size_t i) { syncs[i](); });
  if (tokenizer_copy_.valid()) tokenizer_copy_.get();
  staging_.check_held();
  if (sender_) SentFiles{sender_->destination.folder, sender_->finished}.save(folder_);
  replace_file(folder_ / kManifestFile, manifest.dump());
}

void append_dropped_line(std::string_view file, std::uint64_t line, std::string_view reason,
                         std::string_view cause, std::string& out) {
  append_json_string(out.append("{\"file\": "), utf8::replace_invalid(file));
  out.append(", \"line\": ").append(std::to_string(line));
  append_json_string(out.append(", \"reason\": "), reason);
  if (!cause.empty()) append_json_string(out.append(", \"cause\": "), utf8::replace_invalid(cause));
  out += "}\n";
}

}  // namespace tokenmill
