#pragma once

#include "encoders/chat/named/rounds.h"

namespace tokenmill::chat::named {

/// Gives answers without reasoning an empty block of it, and takes the reasoning out of earlier answers,
/// as far as the template and the settings ask for either. Returns what opens an answer yet to be written.
/// Throws BadRecord.
std::string_view settle_thinking(Dialogue& dialogue, const RowRequest& request, const Settings& settings,
                                 const StepScope& scope, std::vector<LeftOut>& left_out);

}  // namespace tokenmill::chat::named
