#include "curation/dedup/entry_files.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <numeric>
#include <utility>

#include "base/printable.h"
#include "tokenmill/error.h"

// A file starts with a slot for each range, and one for the end. A slot holds the place of the range's first
// entry, and the checksum of all entries before that.

namespace tokenmill::curation {
namespace {

constexpr std::size_t kMaxMergedEntries = std::size_t{1} << 19;
constexpr std::size_t kMaxBlockEntries = std::size_t{1} << 12;
constexpr std::uint64_t kMaxFileEntries = INT64_MAX / sizeof(Entry) / 2;
constexpr Entry kPastTheEnd{UINT64_MAX, UINT64_MAX};

void insertion_sort(std::span<Entry> entries) {
  for (std::size_t i = 1; i < entries.size(); ++i) {
    const Entry entry = entries[i];
    std::size_t at = i;
    for (; at > 0 && entry.number() < entries[at - 1].number(); --at) entries[at] = entries[at - 1];
    entries[at] = entry;
  }
}

/// A radix sort from the highest bit that differs, so hashes and row numbers both spread evenly.
void sort_entries(std::span<Entry> entries, Entry* spare) {
  constexpr std::size_t kMaxInserted = 24;
  constexpr int kMaxDigitBits = 11;
  if (entries.size() <= kMaxInserted) return insertion_sort(entries);
  Entry differing{};
  for (const Entry& entry : entries) {
    differing.key |= entry.key ^ entries[0].key;
    differing.value |= entry.value ^ entries[0].value;
  }
  if (differing == Entry{}) return;
  const auto field = differing.key != 0 ? &Entry::key : &Entry::value;
  const int width = static_cast<int>(std::bit_width(differing.*field));
  const int bits = std::min({kMaxDigitBits, width, static_cast<int>(std::bit_width(entries.size()))});
  const auto digit = [=](const Entry& entry) { return entry.*field >> (width - bits) & ((1U << bits) - 1); };

  std::vector<std::uint32_t> places(std::size_t{1} << bits);
  for (const Entry& entry : entries) ++places[digit(entry)];
  std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
  for (const Entry& entry : entries) spare[places[digit(entry)]++] = entry;
  std::copy_n(spare, entries.size(), entries.begin());
  std::size_t first = 0;
  for (const std::size_t end : places) {
    if (end - first > kMaxInserted) sort_entries(entries.subspan(first, end - first), spare);
    first = end;
  }
  insertion_sort(entries);
}

std::span<char> bytes_to_fill(std::span<Entry> entries) {
  return {reinterpret_cast<char*>(entries.data()), entries.size_bytes()};
}

/// A sum, so that the checksum of a range is the difference of two.
std::uint64_t checksum_of(std::span<const Entry> entries) {
  std::uint64_t sum = 0;
  for (const Entry& entry : entries) {
    const std::uint64_t mixed = (entry.key ^ entry.key >> 32) * 0x9E3779B97F4A7C15 + entry.value + 1;
    sum += (mixed ^ mixed >> 32) * 0xC2B2AE3D27D4EB4F;
  }
  return sum;
}

[[noreturn]] void refuse_work_file(const std::string& folder) {
  throw DatasetError("a file in " + printable(shown_location(folder)) + " is damaged or has been cut short",
                     "Remove that folder, and run the command again.");
}

void read_entries(const File& file, std::uint64_t first, std::span<Entry> into) {
  if (file.read_at(bytes_to_fill(into), first * sizeof(Entry)) != into.size_bytes())
    refuse_work_file(file.path().parent_path());
}

/// It is gone once it is closed.
File temporary_file(const Work& work) {
  static std::atomic<std::uint64_t> count = 0;
  File file = File::create(work.scratch / ("entries-" + std::to_string(count++)));
  std::filesystem::remove(file.path());
  return file;
}

}  // namespace

EntryWriter::EntryWriter(const Work& work, std::string name, std::span<const std::uint64_t> range_starts)
    : work_(work), name_(std::move(name)), range_starts_(range_starts) {}

void EntryWriter::spill() {
  sort_entries({held_.data(), held_.size()}, spare_.prepare(held_.size()));
  if (runs_.empty()) spilled_ = temporary_file(work_);
  spilled_.write(bytes_of(held_.span()));
  const std::uint64_t first = runs_.empty() ? 0 : runs_.back().end;
  runs_.push_back({first, first + held_.size()});
  held_.clear();
}

void EntryWriter::finish() {
  const File file = File::create(work_.scratch / name_);
  std::vector<Entry> slots(range_starts_.size() + 1);
  std::uint64_t place = slots.size();
  std::uint64_t checksum = 0;
  std::size_t begun = 0;
  const auto write_held = [&] {
    const Entry* summed = held_.data();
    for (; begun < range_starts_.size(); ++begun) {
      const Entry* const start = std::ranges::lower_bound(held_, range_starts_[begun], {}, &Entry::key);
      if (start == held_.end()) break;
      checksum += checksum_of({std::exchange(summed, start), start});
      slots[begun] = {place + static_cast<std::uint64_t>(start - held_.data()), checksum};
    }
    checksum += checksum_of({summed, held_.data() + held_.size()});
    file.write_at(bytes_of(held_.span()), place * sizeof(Entry));
    place += held_.size();
    held_.clear();
  };
  if (runs_.empty()) {
    sort_entries({held_.data(), held_.size()}, spare_.prepare(held_.size()));
  } else {
    spill();
    spare_ = {};
    for (EntryMerger merger(work_, std::move(spilled_), runs_); !merger.empty();) {
      held_.push_back(merger.pop());
      if (held_.size() == kMaxHeldEntries) write_held();
    }
  }
  write_held();
  for (; begun < slots.size(); ++begun) slots[begun] = {place, checksum};
  file.write_at(bytes_of<Entry>(slots), 0);
  work_.files.put(name_, file.path());
}

// The files may be thousands, and remote. So each is opened once and read in large pieces, and the merge's
// many small reads go to a local copy.
EntryMerger EntryMerger::of_range(const Work& work, std::span<const std::string> names, std::size_t range) {
  File copy = temporary_file(work);
  std::vector<EntryRun> runs;
  Buffer<Entry> piece;
  std::uint64_t copied = 0;
  for (const std::string& name : names) {
    const ReadAt read_at = work.files.open(name);
    const auto read = [&](std::uint64_t first, std::uint64_t count) {
      work.poll();
      piece.resize(std::min<std::uint64_t>(count, kMaxMergedEntries));
      const std::span<char> into = bytes_to_fill({piece.data(), piece.size()});
      if (read_at(into, first * sizeof(Entry)) != into.size()) refuse_work_file(work.files.location());
      return piece.span();
    };
    const auto slots = read(range, 2);
    auto [first, checksum] = slots[0];
    const auto [end, last_checksum] = slots[1];
    if (first <= range || first > end || end > kMaxFileEntries) refuse_work_file(work.files.location());
    for (std::uint64_t at = first; at < end; at += piece.size()) {
      copy.write(bytes_of(read(at, end - at)));
      checksum += checksum_of(piece.span());
    }
    if (checksum != last_checksum) refuse_work_file(work.files.location());
    if (first == end) continue;
    runs.push_back({copied, copied + (end - first)});
    copied += end - first;
  }
  piece = {};
  return {work, std::move(copy), std::move(runs)};
}

EntryMerger::EntryMerger(const Work& work, File file, std::vector<EntryRun> runs)
    : work_(work), file_(std::move(file)), runs_(std::move(runs)) {
  if (runs_.empty()) return;
  for (const EntryRun& run : runs_) {
    left_ += run.end - run.first;
    block_entries_ = std::max<std::size_t>(block_entries_, run.end - run.first);
  }
  block_entries_ = std::min({block_entries_, kMaxBlockEntries, kMaxMergedEntries / runs_.size() + 1});
  memory_.resize(runs_.size() * block_entries_);
  blocks_.resize(runs_.size());
  losers_.resize(runs_.size());
  for (std::size_t run = 0; run < runs_.size(); ++run) refill(run);
  winner_ = play(1);
}

void EntryMerger::refill(std::size_t run) {
  EntryRun& rest = runs_[run];
  const std::span<Entry> block(&memory_[run * block_entries_],
                               std::min<std::size_t>(block_entries_, rest.end - rest.first));
  blocks_[run] = {block.empty() ? &kPastTheEnd : block.data(), block.data() + block.size()};
  if (block.empty()) return;
  work_.poll();
  read_entries(file_, rest.first, block);
  rest.first += block.size();
}

std::size_t EntryMerger::play(std::size_t node) {
  if (node >= runs_.size()) return node - runs_.size();
  std::size_t winner = play(2 * node);
  losers_[node] = play(2 * node + 1);
  if (blocks_[losers_[node]].next->number() < blocks_[winner].next->number())
    std::swap(winner, losers_[node]);
  return winner;
}

Entry EntryMerger::pop() {
  const Entry entry = front();
  if (--left_ == 0) return entry;
  std::size_t winner = winner_;
  if (++blocks_[winner].next == blocks_[winner].end) refill(winner);
  __uint128_t least = blocks_[winner].next->number();
  for (std::size_t node = (winner + runs_.size()) / 2; node > 0; node /= 2) {
    // Which one wins cannot be predicted, so masks take the place of a branch.
    const std::size_t other = losers_[node];
    const __uint128_t number = blocks_[other].next->number();
    const std::int64_t swaps = -static_cast<std::int64_t>(number < least);
    const std::size_t change = (winner ^ other) & static_cast<std::size_t>(swaps);
    losers_[node] = other ^ change;
    winner ^= change;
    least ^= (least ^ number) & static_cast<__uint128_t>(static_cast<__int128_t>(swaps));
  }
  winner_ = winner;
  return entry;
}

EntryList::EntryList(const Work& work) : file_(temporary_file(work)) {}

void EntryList::append(Entry entry) {
  unwritten_.push_back(entry);
  if (unwritten_.size() < kPageEntries) return;
  file_.write(bytes_of<Entry>(unwritten_));
  last_keys_.push_back(entry.key);
  unwritten_.clear();
}

std::vector<Entry> EntryList::find(std::uint64_t first, std::uint64_t end) const {
  const auto page_of = [&](std::uint64_t key) {
    return static_cast<std::size_t>(std::ranges::lower_bound(last_keys_, key) - last_keys_.begin());
  };
  const std::size_t first_page = page_of(first);
  const std::size_t last_page = page_of(end);
  std::vector<Entry> found((std::min(last_page + 1, last_keys_.size()) - first_page) * kPageEntries);
  read_entries(file_, first_page * kPageEntries, found);
  if (last_page == last_keys_.size()) found.insert(found.end(), unwritten_.begin(), unwritten_.end());
  std::erase_if(found, [&](const Entry& entry) { return entry.key < first || entry.key >= end; });
  return found;
}

}  // namespace tokenmill::curation
