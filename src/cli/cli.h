#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "records/reader.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill::cli {

/// Any thread may call it.
using SentenceSplitter = std::function<std::vector<std::string>(std::string_view text)>;

/// What Python adds to the command line. Each may be empty.
struct Plugins {
  HubDownloader download;
  TableOpener open_table;
  std::function<SentenceSplitter(const std::string& language, bool keep_newlines)> load_sentence_splitter;
};

/// Runs the command line, given the arguments after the program's name, and returns the exit code. It takes
/// over the process's signals.
int run(const std::vector<std::string>& arguments, const Plugins& plugins);

}  // namespace tokenmill::cli
