#pragma once

#include <span>
#include <vector>

#include "encoders/chat/marked_input.h"

namespace tokenmill::chat {

/// What the marks of a rendered text do not cover of the record's texts: at most one item for each message
/// and kind of loss. Whitespace is no loss, nor is a tag or a switch that the template looks for and takes
/// out.
std::vector<LeftOut> find_omissions(const RenderRequest& request, std::span<const Source> sources,
                                    std::span<const jinja::Mark> marks, bool used_fallback);

}  // namespace tokenmill::chat
