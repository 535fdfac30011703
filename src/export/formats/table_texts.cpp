#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/printable.h"
#include "base/text.h"
#include "export/formats/trainer_table.h"

namespace tokenmill::exporting {
namespace {

/// Users' text as code in Markdown.
std::string as_code(std::string_view text) {
  std::string shown = printable(text);
  std::ranges::replace(shown, '`', '\'');
  return "`" + shown + "`";
}

std::string axolotl_lines(const Job& job) {
  const auto entry = [&](std::string_view key, const Split& split) {
    return fmt::format("{}:\n  - path: {}\n    split: \"{}\"\n    type:\n", key, job.quoted(), split.name());
  };
  std::string lines = "# axolotl\n" + entry("datasets", job.train());
  if (job.validation() != nullptr) lines += entry("test_datasets", *job.validation());
  // It drops longer rows.
  return lines + fmt::format("sequence_len: {}\n", job.longest());
}

std::string describe_samples(const Sampling& sampling) {
  const std::string length = with_commas(sampling.length.value_or(0));
  if (sampling.layout == BatchLayout::windows) return "a window of " + length + " tokens, but for the last";
  if (sampling.layout == BatchLayout::packed)
    return "a pack of up to " + length + " tokens, whose rows have the lengths in `seq_lengths`";
  return sampling.length ? "a row of up to " + length + " tokens" : "a whole row";
}

}  // namespace

std::string table_configuration(Job& job, const Table& table, std::string_view loader) {
  const Columns& columns = job.columns;
  const bool is_saved = loader == "load_from_disk";
  const std::string train = is_saved && !job.has_named_splits ? "" : "[\"" + job.train().name() + "\"]";
  const std::string load = fmt::format("data = datasets.{}({}){}\n", loader, job.quoted(), train);
  const auto factory_lines = [&](std::string_view stage) {
    return is_saved ? fmt::format("# LLaMA-Factory\nstage: {}\ntokenized_path: {}\n", stage, job.quoted())
                    : "";
  };
  for (const std::size_t position : columns.others) {
    if (manifest_of(job.dataset()).roles[position] == ColumnRole::weights)
      job.notes.push_back("the trainer must apply " + quote(job.dataset().columns()[position].name) +
                          " itself");
  }
  if (columns.rejected_ids || columns.desirable) {
    return fmt::format("# TRL\n{}trainer = tokenmill.trl.{}Trainer(model, args=args, train_dataset=data)\n{}",
                       load, columns.rejected_ids ? "DPO" : "KTO",
                       factory_lines(columns.rejected_ids ? "dpo" : "kto"));
  }
  if (!table.has(kLabels) || (!columns.labels && !is_plain_text(job.dataset())))
    return "# transformers\n" + load;
  const bool is_packed = job.sampling.layout == BatchLayout::packed;
  std::string lines = fmt::format(
      "# TRL{}\n{}args = SFTConfig(max_length={}, dataset_kwargs={{\"skip_prepare_dataset\": True}})\n",
      is_packed ? "" : " and unsloth", load, job.longest());
  // The others would let the rows of a pack attend to each other.
  if (is_packed) return lines;
  lines += axolotl_lines(job);
  if (table.names().size() == 3) return lines + factory_lines("sft");
  if (is_saved) job.notes.emplace_back("LLaMA-Factory takes no further columns; for it, pass ‹--columns ''›");
  return lines;
}

std::string dataset_card(const Job& job, const Table& table, std::string_view loader,
                         std::string_view front_matter) {
  std::string card = fmt::format("---\ntags:\n- tokenized\n{}---\n\n# Token ids\n\n", front_matter);
  if (const std::optional<StoredTokenizer>& tokenizer = manifest_of(job.dataset()).tokenizer) {
    // A card is made to be published, and the folders on the way to a local tokenizer are not.
    std::string name = tokenizer->name;
    while (name.ends_with('/')) name.pop_back();
    std::error_code unknown;
    const bool is_like_hub_id = std::ranges::count(name, '/') <= 1 && name.find_first_of("/.~") != 0;
    if (!is_like_hub_id || std::filesystem::exists(name, unknown)) name = name.substr(name.rfind('/') + 1);
    card += fmt::format("The ids are those of the tokenizer {}, which has {}. Use no other with them.\n\n",
                        as_code(name), count_of(tokenizer->id_limit, "id"));
  }
  card += "| Split | Samples | Tokens |\n| --- | --- | --- |\n";
  for (const Split& split : job.splits)
    card += fmt::format("| {} | {} | {} |\n", split.name(), with_commas(split.size()),
                        with_commas(split.tokens()));
  std::string names;
  for (const std::string& name : table.names()) names += (names.empty() ? "" : ", ") + as_code(name);
  card += fmt::format("\nA sample is {}. Nothing is padded. The columns are {}.\n",
                      describe_samples(job.sampling), names);
  if (job.columns.labels || table.has(kLabels))
    card += "Labels are not shifted, and are -100 where a token is not trained.\n";
  return card + fmt::format("\nRead this folder with `datasets.{}`. It was written by tokenmill.\n", loader);
}

}  // namespace tokenmill::exporting
