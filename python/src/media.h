#pragma once

#include <string>
#include <utility>

#include "bindings.h"
#include "tokenmill/media.h"

namespace tokenmill::python {

/// A MediaReader. Call it without the GIL.
MediaHeader read_media_header(const MediaFile& file);

/// Takes a function, or its name as --media-hook does. Gives it with a text that changes when its code does.
/// Needs the GIL, which the hook itself does not.
std::pair<MediaHook, std::string> load_media_hook(nb::handle given);

/// Lets chat encoders ask transformers about the media of a model that has no rule.
void lend_media_processors();

}  // namespace tokenmill::python
