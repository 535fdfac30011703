#pragma once
// An encoder gets the options of its own kind, and these.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "options/option.h"
#include "tokenmill/build_options.h"

namespace tokenmill {

/// Those of a build's options that shape the rows of every kind of data.
struct RowOptions {
  explicit RowOptions(const BuildOptions& all)
      : field(field_of(all)),
        keep(all.keep),
        add_eod(all.add_eod),
        eod(all.eod),
        keep_empty(all.keep_empty),
        split_special_tokens(all.split_special_tokens),
        max_length(all.max_length),
        dtype(all.dtype) {}

  std::string field;
  std::vector<std::string> keep;
  bool add_eod;
  std::string eod;
  bool keep_empty;
  std::optional<bool> split_special_tokens;
  std::optional<std::uint64_t> max_length;
  std::optional<Dtype> dtype;
};

/// The code that a caller lends to the chat encoder. Each may be empty.
struct ChatServices {
  explicit ChatServices(const BuildOptions& all)
      : jinja_fallback(all.jinja_fallback),
        template_converter(all.template_converter),
        media_reader(all.media_reader),
        media_hook(all.media_hook) {}

  JinjaFallback jinja_fallback;
  TemplateConverter template_converter;
  MediaReader media_reader;
  MediaHook media_hook;
};

}  // namespace tokenmill
