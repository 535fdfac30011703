#pragma once

#include <chrono>
#include <string>

#include "cli/terminal.h"
#include "pipeline/publish.h"
#include "store/manifest.h"
#include "store/record_counts.h"

namespace tokenmill::cli {

/// A path as one word that a shell reads back as it is.
std::string shell_word(const std::filesystem::path& path);

/// `unit` is what `record_counts.tokens` counts.
void say_record_counts(const RecordCounts& record_counts, const std::filesystem::path& dropped_file,
                       std::string_view unit = "token");

/// Says what a dataset holds, and what became of the records that went into it.
void say_summary(std::string_view verb, const Dataset& dataset, std::chrono::steady_clock::time_point start);

void say_summary(std::string_view verb, const std::string& location, const Manifest& manifest,
                 std::chrono::steady_clock::time_point start);

/// What `--json` says of a dataset that was written.
Json summary_json(const std::string& location, const Manifest& manifest);

/// The same of the first dataset, with that of each under "splits" if the output is a folder of those.
Json summary_json(const Published& published);

/// After a failure.
void say_if_work_is_kept(const std::string& output);

/// A summary's last line. `flags` are for `inspect`.
void say_next(const std::string& output, bool is_shard = false, std::string_view flags = "");

/// Its rows and tokens.
void say_size(const Manifest& manifest);

/// A summary's first line.
void say_written(std::string_view verb, const std::string& location, const Manifest& manifest,
                 std::chrono::steady_clock::time_point start);

}  // namespace tokenmill::cli
