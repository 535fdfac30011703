#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "encoders/chat/renderer.h"

namespace tokenmill::chat::named {

/// What all steps of one row share.
struct StepScope {
  Arena& arena;
  /// A dict of the variables that every step may read.
  Data variables;
};

/// A small Jinja template that rewrites one text of a conversation. All that is peculiar to a model is
/// written so, and the record's bytes keep their marks. A default-made one is absent.
class Step {
 public:
  using Arguments = std::initializer_list<std::pair<std::string_view, Data>>;

  Step() = default;
  /// Throws JsonError.
  Step(const std::string& source, const JinjaFallback& fallback);

  explicit operator bool() const { return renderer_ != nullptr; }
  const std::string& source() const { return renderer_->source(); }
  /// Throws BadRecord.
  Data run(const StepScope& scope, Arguments arguments) const;

 private:
  std::shared_ptr<const Renderer> renderer_;
};

/// docs/template-files.md describes each.
struct Steps {
  Step message;
  Step answer;
  Step system;
  Step first_query;
  Step prefixed;
  Step shortened;
  Step response_prefix;

  Step tools_system;
  Step tools_query;
  Step calls;
  Step results;
  Step unasked_results;
};

/// The record's text, or all texts within its data, marked as such.
Data as_data(Arena& arena, const Data& value);

inline Data or_none(const Data& value) { return value.is_given() ? value : jinja::none(); }

}  // namespace tokenmill::chat::named
