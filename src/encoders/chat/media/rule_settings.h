#pragma once

#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace tokenmill::chat {

/// Products of two such numbers are still exact in a double.
inline constexpr double kMaxMediaSetting = 1e12;

/// What the user, the template, the model's files and the family say about one medium. All throw JsonError.
class RuleSettings {
 public:
  /// Spellings of one setting. A dot leads into an object.
  using Names = std::initializer_list<std::string_view>;

  /// `asked` collects the names that rules look up, and must outlive this.
  explicit RuleSettings(std::set<std::string>& asked) : asked_(&asked) {}

  /// It wins over those that were added before. The model's files hold numbers, and say nothing of rules.
  void add(Json layer, bool is_from_files = false) { layers_.push_back({std::move(layer), is_from_files}); }

  /// From the latest layer that has one of the names, even as null.
  const Json& find(Names names) const;
  /// The same, without the model's files.
  const Json& own(std::string_view name) const;

  /// Above 0. Nothing if it is missing or null.
  std::optional<double> optional(Names names) const;
  /// From the latest layer in which it is not null.
  double number(Names names) const;
  bool flag(std::string_view name, bool fallback = false) const { return find({name}).bool_or(fallback); }

  /// The tokens of one view of an image, under any of their names or under the one that "tokens" gives.
  double view_tokens() const;

 private:
  struct Layer {
    Json values;
    bool is_from_files;
  };

  const Json& look_up(Names names, bool stops_at_null) const;

  std::vector<Layer> layers_;
  std::set<std::string>* asked_;
};

}  // namespace tokenmill::chat
