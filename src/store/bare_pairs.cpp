#include "store/bare_pairs.h"

#include <array>
#include <string>

#include "base/access.h"
#include "io/read_scope.h"
#include "store/column_writer.h"
#include "store/dataset_reader.h"
#include "store/staging.h"

namespace tokenmill {

namespace fs = std::filesystem;

namespace {

/// The index comes first, so that not even a listing shows a .bin alone.
constexpr std::array kPairEndings{".idx", ".bin"};

/// Two files cannot be renamed in one step. So for a moment both are symbolic links into a hidden folder,
/// where one further link, "current", leads to the old pair or to the new.
class PairSwitch {
 public:
  explicit PairSwitch(const fs::path& prefix)
      : prefix_(prefix.string()),
        folder_(prefix.parent_path() / ("." + prefix.filename().string() + ".tokenmill-switch")) {}

  /// Returns false, with nothing changed, where the file system or the old files allow no links.
  bool prepare(const fs::path& from) const try {
    fs::create_directories(folder_ / "old");
    fs::create_directory(folder_ / "new");
    for (const std::string ending : kPairEndings) {
      if (fs::exists(prefix_ + ending))
        fs::create_hard_link(fs::canonical(prefix_ + ending), folder_ / "old" / ("pair" + ending));
      fs::create_hard_link(from.string() + ending, folder_ / "new" / ("pair" + ending));
    }
    fs::create_directory_symlink("old", folder_ / "current");
    return true;
  } catch (const fs::filesystem_error&) {
    return false;
  }

  void turn() const {
    for (const char* ending : kPairEndings) put_link(target(ending), prefix_ + ending);
    put_link("new", folder_ / "current");
  }

  /// Puts the current files in the place of the links, also of those that a killed process left.
  void settle() const {
    for (const char* ending : kPairEndings) {
      const fs::path name = prefix_ + ending;
      if (!fs::is_symlink(name) || fs::read_symlink(name) != target(ending)) continue;
      if (fs::exists(name)) {
        rename_path(folder_.parent_path() / target(ending), name);
      } else {
        fs::remove(name);
      }
    }
    fs::remove_all(folder_);
  }

 private:
  fs::path target(const char* ending) const { return (folder_.filename() / "current/pair").concat(ending); }

  void put_link(const fs::path& target, const fs::path& name) const {
    fs::create_symlink(target, folder_ / "link");
    rename_path(folder_ / "link", name);
  }

  std::string prefix_;
  fs::path folder_;
};

}  // namespace

void write_pair(const Dataset& dataset, std::span<const DocumentRange> ranges, const fs::path& prefix,
                const std::function<void()>& poll) {
  constexpr std::size_t kBatchBytes = std::size_t{1} << 20;
  const DatasetReader reader(dataset);
  const Column ids{std::string(kInputIds), ColumnLayout::ragged, dataset.columns()[0].dtype};
  const Staging staging(resolve_output(prefix), poll);
  ColumnWriter writer(staging.folder(), staging.scratch(), ids);
  ColumnBatch batch(ids);
  for (const auto& [first, end, step] : ranges) {
    for (std::uint64_t document = first; document < end; document += step) {
      const std::uint64_t end_row = reader.document_start(document + 1);
      for (std::uint64_t row = reader.document_start(document); row < end_row; ++row) {
        const ReadScope scope;
        batch.append_bytes(reader.read_any_ids(row).bytes());
        batch.end_row();
      }
      batch.end_document();
      if (batch.data().size() < kBatchBytes) continue;
      writer.append(batch);
      batch.rewind({});
      reader.release();
      poll();
    }
  }
  writer.append(batch);
  Checksums unused;
  writer.finish(unused);
  writer.sync();
  staging.take_turn([&] { move_pair(staging.folder() / kInputIds, prefix); });
}

void move_pair(const fs::path& from, const fs::path& to) {
  const PairSwitch pair_switch(to);
  pair_switch.settle();
  for (const char* ending : kPairEndings) copy_access(to.string() + ending, from.string() + ending);
  if (pair_switch.prepare(from)) {
    pair_switch.turn();
  } else {
    fs::remove(to.string() + ".idx");
    for (const char* ending : {".bin", ".idx"}) rename_path(from.string() + ending, to.string() + ending);
  }
  pair_switch.settle();
  File::open(fs::absolute(to).parent_path()).sync();
}

}  // namespace tokenmill
