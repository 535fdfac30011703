#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace tokenmill::unicode {

/// A set of code points, as the character classes of a regex need it.
class CodePointSet {
 public:
  CodePointSet() = default;
  CodePointSet(char32_t first, char32_t last) : edges_{first, last + 1} {}

  /// A general category, script or property by its name in \p{...}, or nothing if there is no table for it.
  static std::optional<CodePointSet> named(std::string_view name);

  bool contains(char32_t c) const;
  bool empty() const { return edges_.empty(); }

  CodePointSet operator|(const CodePointSet& other) const;
  CodePointSet operator&(const CodePointSet& other) const;
  CodePointSet operator~() const;
  bool operator==(const CodePointSet&) const = default;

  /// The ascending code points at which membership changes.
  const std::vector<char32_t>& edges() const { return edges_; }

 private:
  /// Adds a range that lies after all members.
  void append(char32_t first, char32_t end);

  std::vector<char32_t> edges_;
};

}  // namespace tokenmill::unicode
