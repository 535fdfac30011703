#include "cli/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/printable.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/terminal.h"
#include "store/metadata.h"
#include "store/record_counts.h"
#include "store/remote/url.h"

namespace tokenmill::cli {
namespace {

struct Note {
  std::string_view count;
  std::string_view noun;
  std::string_view text;
};

constexpr Note kNotes[] = {
    {"answers_without_row", "answer", "too long for a row"},
    {"answers_with_own_row", "earlier answer",
     "in extra rows, since the chat template shortens all but the last"},
    {"empty_answers", "empty answer", "not trained; \"weight\": 1 trains one to stop at once"},
    {"fields_left_out", "field", "with a part of the prompt or the answer left out"},
    {"audios", "sound", "in the rows"},
    {"images", "image", "in the rows"},
    {"videos", "video", "in the rows"},
    {"media_tokens", "token", "for media"},
    {"media_cut", "media file", "lost by cutting"},
    {"double_bos", "document", "with two BOS tokens, since the text brings its own; rendered chats do"},
    {"messages_left_out", "message", "whose text the chat template leaves out"},
    {"placeholders_left", "answer", "with a name or author placeholder; see --model-name and --model-author"},
    {"reasoning_left_out", "answer", "whose reasoning is left out"},
    {"rejected_left_out", "rejected answer", "left out; --pairs keeps them"},
    {"rendered_by_jinja2", "row", "rendered by Jinja2, which is slower"},
    {"split", "conversation", "split into several rows"},
    {"tools_left_out", "row", "whose tools the chat template leaves out"},
    {"trained_tokens", "token", "to train on"},
    {"without_stop_token", "row", "whose last answer has no end-of-turn token"},
    {"cut", "document", "cut to the maximum length"},
    {"cut_tokens", "token", "lost by cutting"},
    {"documents_without_tokens", "document", "without any token"},
    {"files_passed_over", "file", "in the folders not taken for data; the manifest lists them"},
    {"stray_files", "file",
     "in the folders read as data, though not named like the rest; the manifest lists them"},
    {kUnreadBytes, "byte", "not read, after damage in their file"},
    {kFilesCutOff, "file", "cut off, with an unknown loss"},
    {"added_tokens_in_text", "special or added token", "spelled out inside documents, and not learned from"},
    {"annotations", "annotation", "left out, such as HH-suite's >ss_pred"},
    {"files_without_records", "input", "without any record"},
    {"empty_sequences", "sequence", "without any residue"},
    {"removed_symbols", "symbol", "removed"},
    {"unknown_residues", "residue", "not in the vocabulary; --strict refuses them"},
    {"unknown_runs", "unknown id", "in place of residues"},
    {"repaired", "record", "with U+FFFD in place of invalid text"},
    {"repeated_headers", "row", "left out for repeating a table's header"},
    {"rows_above_header", "row", "left out above a table's header"},
    {"special_tokens_as_text", "special token", "spelled out inside messages, and encoded as ordinary text"},
    {"special_tokens_in_text", "special token", "spelled out inside documents, and encoded as such"},
    {"cut_fields", "field", "cut to the maximum of characters; --max-chars 0 keeps them whole"},
    {"unlabelled", "row", "without a label, given -1; --label-field names its column"},
    {"minus_one_labels", "row", "with the label -1, which means none; for a class, list it in --label-names"},
    {"surplus_rows", "surplus row", "of the other side left out"},
};

std::uint64_t tokens_in(const Manifest& manifest) {
  return manifest.column_bytes(0) / size_of(manifest.columns[0].dtype);
}

void say_records(const RecordCounts& record_counts, const std::filesystem::path& dropped_file,
                 bool has_dropped_rows, const std::string& kept) {
  for (const auto& [format, files] : record_counts.formats)
    say("format", fmt::format("{}: {}", count_of(files, "file"), printable(format)));
  say("read", count_of(record_counts.read(), "record"));
  say("kept", kept);
  for (const auto& [reason, dropped] : record_counts.dropped) {
    say("dropped", fmt::format("{} {}, {}at {}", with_commas(dropped.count), printable(reason),
                               dropped.count == 1 ? "" : "the first ", printable(dropped.first)));
  }
  if ((record_counts.bad != 0 || has_dropped_rows) && !dropped_file.empty()) {
    say("listed", "in " + printable(dropped_file.string()));
  }
}

void say_notes(const RecordCounts& record_counts, bool has_pairs = false) {
  for (const auto& [name, count] : record_counts.counts) {
    const auto* note = std::ranges::find(kNotes, name, &Note::count);
    say("note", note == std::end(kNotes)
                    ? fmt::format("{} {}", with_commas(count), printable(name))
                    : fmt::format("{} {}", count_of(count, note->noun), note->text) +
                          (has_pairs && name == "trained_tokens" ? ", on both sides" : ""));
  }
  if (!record_counts.date.empty())
    say("dated", printable(record_counts.date) + ", as the chat template asks for the date");
  for (const auto& [field, records] : record_counts.unread_fields)
    say("unread", fmt::format("the field {}, in {}", quote(field), count_of(records, "record")));
  if (record_counts.unread_fields.size() == RecordCounts::kMaxUnreadFields)
    say("unread", "perhaps more fields");
}

}  // namespace

void say_record_counts(const RecordCounts& record_counts, const std::filesystem::path& dropped_file,
                       std::string_view unit) {
  say_records(record_counts, dropped_file, false,
              count_of(record_counts.kept, "document") + ", " + count_of(record_counts.tokens, unit));
  say_notes(record_counts);
}

std::string shell_word(const std::filesystem::path& path) {
  std::string text = printable(path.string());
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 ||
           std::string_view("/._-+:").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

void say_next(const std::string& output, bool is_shard, std::string_view flags) {
  say("next", is_shard ? "tokenmill merge, once all shards are done"
                       : "tokenmill inspect " + shell_word(shown_location(output)).append(flags));
}

void say_size(const Manifest& manifest) {
  say("holds",
      fmt::format("{}, {}", count_of(manifest.rows(), "row"), count_of(tokens_in(manifest), "token")));
}

Json summary_json(const std::string& location, const Manifest& manifest) {
  Json summary = Json::object({{"output", utf8::replace_invalid(shown_location(location))},
                               {"rows", manifest.rows()},
                               {"tokens", tokens_in(manifest)},
                               {"records", manifest.records}});
  if (!manifest.history.empty()) summary.set("step", manifest.history.back());
  return summary;
}

Json summary_json(const Published& published) {
  Json summary = summary_json(published.datasets[0].first, published.datasets[0].second);
  summary.set("reused", published.reused);
  if (published.datasets.size() == 1) return summary;
  Json splits = Json::object();
  for (const auto& [location, manifest] : published.datasets)
    splits.set(std::filesystem::path(shown_location(location)).filename().native(),
               summary_json(location, manifest));
  summary.set("splits", std::move(splits));
  return summary;
}

void say_if_work_is_kept(const std::string& output) {
  if (!Staging::exists_for(local_place_of(output))) return;
  say("stopped", std::string("the work so far is kept ") +
                     (is_url(output) ? "in the cache" : "beside the output") +
                     "; the same command goes on from there");
}

void say_summary(std::string_view verb, const Dataset& dataset, std::chrono::steady_clock::time_point start) {
  say_summary(verb, dataset.path(), manifest_of(dataset), start);
}

void say_written(std::string_view verb, const std::string& location, const Manifest& manifest,
                 std::chrono::steady_clock::time_point start) {
  const std::string shown = shown_location(location);
  std::uint64_t bytes = 0;
  for (const Part& part : manifest.parts) {
    for (const auto& [name, file] : part.files) bytes += file.bytes;
  }
  say(verb, fmt::format("{} ({}, {}) in {}", printable(shown), name_of(manifest.columns[0].dtype),
                        format_bytes(bytes), format_duration(std::chrono::steady_clock::now() - start)));
}

void say_summary(std::string_view verb, const std::string& location, const Manifest& manifest,
                 std::chrono::steady_clock::time_point start) {
  say_written(verb, location, manifest, start);
  if (manifest.records.is_null()) return say_size(manifest);
  const RecordCounts record_counts = RecordCounts::from_json(manifest.records);
  std::string kept =
      count_of(record_counts.kept, manifest.traits.row_type == RowType::example ? "example" : "document") +
      ", " + count_of(record_counts.tokens, "token");
  const bool has_pairs = std::ranges::count(manifest.roles, ColumnRole::rejected_ids) != 0;
  if (has_pairs) kept += " on the chosen side";
  say_records(record_counts, location_in(shown_location(location), kDroppedFile),
              !manifest.history.empty() && manifest.history.back()["dropped"] != Json::object(), kept);
  if (manifest.rows() != record_counts.kept) say("holds", count_of(manifest.rows(), "row"));
  const auto leaves_rows_out = [](const Json& step) { return step["rows_in"] != step["rows_out"]; };
  if (!record_counts.counts.empty() && std::ranges::any_of(manifest.history, leaves_rows_out))
    say("note", "the following counts are of all rows that were built, not only of these");
  say_notes(record_counts, has_pairs);
}

}  // namespace tokenmill::cli
