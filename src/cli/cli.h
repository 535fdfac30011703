#pragma once

#include <functional>
#include <string>
#include <vector>

#include "calibration/corpus_files.h"
#include "encoders/megatron_encoder.h"
#include "export/table_file.h"
#include "records/reader.h"
#include "tokenmill/chat.h"
#include "tokenmill/media.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill::cli {

/// What Python adds to the command line. Each may be empty.
struct Plugins {
  HubDownloader download;
  TableOpener open_table;
  std::function<SentenceSplitter(const std::string& language, bool keep_newlines)> load_sentence_splitter;
  calibration::Downloaders download_corpus{};
  JinjaFallback jinja_fallback;
  TemplateConverter convert_template{};
  MediaReader read_media{};
  /// Gives the hook of that name, and a text that changes when its code does.
  std::function<std::pair<MediaHook, std::string>(const std::string& name)> load_media_hook{};
  TableWriterLoader load_table_writer{};
};

/// Runs the command line, given the arguments after the program's name, and returns the exit code. It takes
/// over the process's signals.
int run(const std::vector<std::string>& arguments, const Plugins& plugins);

}  // namespace tokenmill::cli
