#pragma once
// Parsing a large tokenizer and building its tables takes longer than a small job. So the results are kept in
// the cache folder as compiled files, without pointers, each named by a hash of all that it was made from.

#include <cstring>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/file.h"
#include "base/function_ref.h"
#include "tokenizer/compiled/table.h"

namespace tokenmill {

/// Raised whenever a compiled file's layout changes, or the same source comes to give other tables.
inline constexpr int kCompiledRevision = 2;

/// Visits an object's fields in a fixed order, either to collect their bytes or to set them.
class CompiledTables {
 public:
  /// Collects.
  CompiledTables() = default;
  /// Sets, from sections that `owner` keeps alive.
  CompiledTables(std::vector<std::string_view> sections, std::shared_ptr<const void> owner)
      : sections_(std::move(sections)), owner_(std::move(owner)) {}

  template <typename... Fields>
  void operator()(Fields&... fields) {
    (visit(fields), ...);
  }

  const std::vector<std::string_view>& sections() const { return sections_; }

 private:
  template <typename T>
  void visit(Table<T>& table) {
    if (!owner_) return sections_.push_back(bytes_of<T>(table));
    table.borrow(take<T>(), owner_);
  }
  template <typename T>
  void visit(std::vector<T>& values) {
    if (!owner_) return sections_.push_back(bytes_of<T>(values));
    const std::span<const T> stored = take<T>();
    values.assign(stored.begin(), stored.end());
  }
  template <typename T>
    requires std::has_unique_object_representations_v<T>
  void visit(T& value) {
    if (!owner_) return sections_.push_back(bytes_of<T>({&value, 1}));
    value = take<T>().front();
  }
  template <typename T>
    requires requires(T& object, CompiledTables& compiled) { object.visit_tables(compiled); }
  void visit(T& object) {
    object.visit_tables(*this);
  }

  template <typename T>
  std::span<const T> take() {
    const std::string_view bytes = sections_.at(taken_++);
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  std::vector<std::string_view> sections_;
  std::shared_ptr<const void> owner_;
  std::size_t taken_ = 0;
};

/// Sets what `fields` visits: from the compiled file of `sources` if a whole one is kept, and otherwise by
/// calling `compile`, whose result must depend on nothing else. A cache that cannot be used is passed over,
/// and small sources, which compile at once, leave no compiled file.
void compile_once(std::span<const std::string_view> sources, FunctionRef<void(CompiledTables&)> fields,
                  FunctionRef<void()> compile);

/// Removes all compiled files, and returns their size.
std::uint64_t clear_compiled();

}  // namespace tokenmill
