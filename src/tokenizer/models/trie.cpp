#include "tokenizer/models/trie.h"

#include <algorithm>
#include <span>

namespace tokenmill {

class Trie::Builder {
 public:
  explicit Builder(std::vector<Unit>& units) : units_(units) { units_.resize(2 * kFanOut); }

  /// The keys must be sorted.
  void build(std::span<const Key> all) {
    std::vector<Task> tasks{{0, all, 0}};
    while (!tasks.empty()) {
      auto [node, keys, depth] = tasks.back();
      tasks.pop_back();
      for (; !keys.empty() && keys[0].text.size() == depth; keys = keys.subspan(1)) {
        units_[node].value = keys[0].value;
      }
      if (keys.empty()) continue;
      // Each child's label stands in for its place until a base is found.
      const std::size_t first = tasks.size();
      for (std::size_t begin = 0, end = 0; begin < keys.size(); begin = end) {
        const char label = keys[begin].text[depth];
        while (end < keys.size() && keys[end].text[depth] == label) ++end;
        tasks.push_back({static_cast<unsigned char>(label), keys.subspan(begin, end - begin), depth + 1});
      }
      const std::span<Task> children = std::span(tasks).subspan(first);
      const std::uint32_t base = find_base(children);
      units_[node].base = base;
      for (Task& child : children) units_[child.node += base].parent = node;
    }
  }

 private:
  static constexpr std::uint32_t kFanOut = 256;

  struct Task {
    std::uint32_t node;
    std::span<const Key> keys;
    std::size_t depth;
  };

  bool is_free(std::uint32_t at) const { return units_[at].parent == kNoToken; }

  // An only child fills the first hole. Larger families search from near the end, which bounds the time.
  std::uint32_t find_base(std::span<const Task> children) {
    while (!is_free(first_free_)) ++first_free_;
    std::uint32_t at = children.size() == 1 ? first_free_ : std::max(first_free_, frontier_);
    for (;; ++at) {
      if (at + 2 * kFanOut > units_.size()) units_.resize(at + 4 * kFanOut);
      const std::uint32_t base = at - children[0].node;
      if (std::ranges::all_of(children, [&](const Task& child) { return is_free(base + child.node); })) {
        if (children.size() > 1) frontier_ = std::max(frontier_, at - 32);
        return base;
      }
    }
  }

  std::vector<Unit>& units_;
  std::uint32_t first_free_ = kFanOut;
  std::uint32_t frontier_ = kFanOut;
};

Trie::Trie(std::vector<Key> keys) {
  std::ranges::stable_sort(keys, {}, &Key::text);
  Builder(units_.edit()).build(keys);
}

}  // namespace tokenmill
