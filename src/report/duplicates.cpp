#include "report/duplicates.h"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <queue>

namespace tokenmill {
namespace {

using Entry = DuplicateFinder::Entry;

File nameless_file() {
  std::string name = std::filesystem::temp_directory_path() / "tokenmill-XXXXXX";
  const int descriptor = mkstemp(name.data());
  if (descriptor < 0) throw_file_error("cannot create", name);
  unlink(name.c_str());
  File file = File::duplicate(descriptor, name);
  close(descriptor);
  return file;
}

/// Takes entries in ascending order.
class Counter {
 public:
  void add(const Entry& entry) {
    constexpr std::uint64_t kRowMask = (std::uint64_t{1} << DuplicateFinder::kRowBits) - 1;
    if (!original_ || original_->hash != entry.hash ||
        (original_->more_and_row ^ entry.more_and_row) > kRowMask) {
      original_ = entry;
    } else if (const std::uint64_t row = entry.more_and_row & kRowMask;
               found.count++ == 0 || row < found.first) {
      found.first = row;
      found.original = original_->more_and_row & kRowMask;
    }
  }

  Duplicates found;

 private:
  std::optional<Entry> original_;
};

/// A sorted run in the file, read a part at a time.
struct Run {
  std::uint64_t next;
  std::uint64_t end;
  std::vector<Entry> part{};
  std::size_t taken = 0;

  std::optional<Entry> take(const File& file, std::size_t part_entries) {
    if (taken == part.size()) {
      part.resize(std::min<std::uint64_t>(part_entries, end - next));
      if (part.empty()) return std::nullopt;
      file.read_at({reinterpret_cast<char*>(part.data()), part.size() * sizeof(Entry)}, next * sizeof(Entry));
      next += part.size();
      taken = 0;
    }
    return part[taken++];
  }
};

}  // namespace

void DuplicateFinder::add(std::span<const Entry> entries) {
  for (const Entry& entry : entries) {
    if (pending_.size() == run_entries_) spill();
    pending_.push_back(entry);
  }
}

void DuplicateFinder::spill() {
  if (spilled_ == 0) file_ = nameless_file();
  std::ranges::sort(pending_);
  file_.write_at(bytes_of<Entry>(pending_), spilled_ * sizeof(Entry));
  spilled_ += pending_.size();
  pending_.clear();
}

Duplicates DuplicateFinder::finish(const std::function<void()>& poll) {
  Counter counter;
  if (spilled_ == 0) {
    std::ranges::sort(pending_);
    for (const Entry& entry : pending_) counter.add(entry);
    return counter.found;
  }
  spill();
  pending_ = std::vector<Entry>();
  std::vector<Run> runs;
  for (std::uint64_t at = 0; at < spilled_; at += run_entries_) {
    runs.push_back({at, std::min<std::uint64_t>(at + run_entries_, spilled_)});
  }
  using Head = std::pair<Entry, std::size_t>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  const auto advance = [&](std::size_t run) {
    if (const auto entry = runs[run].take(file_, run_entries_ / runs.size() + 1)) heads.emplace(*entry, run);
  };
  for (std::size_t run = 0; run < runs.size(); ++run) advance(run);
  for (std::uint64_t done = 0; !heads.empty(); ++done) {
    if (poll && done % run_entries_ == 0) poll();
    const auto [entry, run] = heads.top();
    heads.pop();
    counter.add(entry);
    advance(run);
  }
  return counter.found;
}

}  // namespace tokenmill
