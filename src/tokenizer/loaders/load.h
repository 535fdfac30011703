#pragma once

#include <memory>
#include <string>

#include "tokenizer/spec.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

/// Finds, reads and builds a tokenizer. Every TokenizerError that it throws starts with `name`.
std::shared_ptr<const TokenizerEngine> load_engine(const std::string& name, const TokenizerOptions& options);

/// The same for the files of a folder, given in memory. Those of a TokenizerSource need no options.
std::shared_ptr<const TokenizerEngine> load_engine(const std::string& name, TokenizerFiles files,
                                                   const TokenizerOptions& options = {});

/// Whether loading that name would call the downloader. It may throw what the load would.
bool may_download(const std::string& name, const std::string& revision);

}  // namespace tokenmill
