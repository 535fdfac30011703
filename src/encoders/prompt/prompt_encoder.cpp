#include "encoders/prompt/prompt_encoder.h"

#include "base/printable.h"
#include "encoders/id_dtype.h"
#include "encoders/kept_fields.h"
#include "encoders/prompt/labels.h"
#include "encoders/prompt/prompt_settings.h"
#include "encoders/prompt/row_maker.h"
#include "encoders/prompt/task_rules.h"
#include "encoders/prompt/task_tokens.h"
#include "store/label_column.h"

namespace tokenmill {
namespace {

template <typename T>
void append_number(T number, ColumnBatch& column) {
  column.append_bytes(bytes_of<T>({&number, 1}));
}

std::int64_t index_of(const Value& value) {
  if (is_unlabelled(value)) return kRowNumber;
  if (const std::optional<std::int64_t> index = as_integer(value)) return *index;
  throw BadRecord("wrong_type", "the idx " + quote(value.text) + " is no whole number",
                  "Name the task with ‹--task›, store it as it is with ‹--keep idx›");
}

void add_to_record_counts(const Tally& tally, RecordCounts& record_counts) {
  record_counts.text_bytes += tally.text_bytes;
  record_counts.count("cut", tally.cut_rows);
  record_counts.count("cut_tokens", tally.cut_tokens);
  record_counts.count("cut_fields", tally.cut_fields);
  record_counts.count("special_tokens_in_text", tally.special_tokens);
  record_counts.count("trained_tokens", tally.trained_tokens);
  record_counts.count("unlabelled", tally.unlabelled);
  record_counts.count(kMinusOneLabels, tally.minus_one_labels);
}

/// A template with slots has each of these twice: without its key, and with it.
ColumnRole prompt_role(const Column& column) {
  if (column.name == kLabels) return column.index.empty() ? ColumnRole::decoder_labels : ColumnRole::labels;
  if (column.name.ends_with(kInputIds)) return ColumnRole::ids;
  if (column.name.ends_with("attention_mask")) return ColumnRole::attention_mask;
  return column.name.ends_with("predict_mask") ? ColumnRole::predict_mask : ColumnRole::other;
}

class PromptEncoder final : public Encoder {
 public:
  PromptEncoder(const Tokenizer& given, const Task& task, const RowOptions& options,
                const PromptOptions& prompt)
      : classes_(prompt.label_names), is_regression_(task.is_regression()) {
    const bool slots = has_slots(prompt);
    const Tokenizer tokenizer = slots ? with_task_tokens(given, prompt) : given;
    // ReCoRD's plain pairs delete task tokens instead.
    const bool could_make_slots = !SlotIds(tokenizer).empty() && task.name != "superglue/record";
    const bool has_target = !prompt.target.empty();
    cleaning_ = {!has_target && (slots || task.is_glue() || could_make_slots), prompt.max_chars.value_or(0)};

    rule_ = make_task_rule(task, {prompt, slots, variables_});
    const RowSetting setting{tokenizer, choose_id_dtype(tokenizer, options), options, prompt, variables_};
    maker_ = slots ? slot_rows(setting) : has_target ? target_rows(setting) : plain_rows(setting);

    // These come last, since a record that is just a text gives the first field.
    const bool named = !prompt.label_field.empty();
    variables_.read_from(Variables::kLabel,
                         {named ? prompt.label_field : "label", named, false, "with ‹--label-field›"});
    if (!named) variables_.read_from(Variables::kLabel, {std::string(task.label_field), false});
    variables_.read_from(Variables::kIdx, {"idx", false});

    schema_.fields = variables_.fields();
    schema_.added = maker_.added;
    // The task's presets follow from the options, but for the style, which goes by the tokenizer's name.
    schema_.options = Json::object({{"prompt", prompt.format},
                                    {"prompt_pair", prompt.pair_format},
                                    {"task_style", prompt.task_style ? Json(*prompt.task_style) : Json()}});
    schema_.tokenizer = tokenizer;
    schema_.columns = maker_.columns;
    // A model's forward() must take every column of a row with an answer.
    if (!has_target) add_field_columns(options.keep);
    schema_.traits = kRenderedExamples;
    schema_.roles.resize(maker_.columns.size());
    std::ranges::transform(maker_.columns, schema_.roles.begin(), prompt_role);
  }

  const Schema& schema() const override { return schema_; }

  std::string_view encode(const Record& record, const EncoderOutput& output) const override {
    Example example(variables_, record, cleaning_);
    const std::size_t rows_before = output.columns[0].rows();
    rule_(example, [&] {
      maker_.add_row(example, output.columns.first(maker_.columns.size()));
      for (std::size_t i = 0, at = maker_.columns.size(); i < stored_.size(); ++i, ++at) {
        store(example, stored_[i], schema_.columns[at].layout, output.columns[at]);
        output.columns[at].end_row();
      }
    });
    if (output.columns[0].rows() == rows_before) return "no_candidates";
    add_to_record_counts(example.tally, output.record_counts);
    return kKept;
  }

 private:
  void add_field_columns(std::span<const std::string> keep) {
    std::vector<Column>& columns = schema_.columns;
    const auto add = [&](std::size_t variable, const Column& column) {
      const bool is_free = std::ranges::count(columns, column.name, &Column::name) == 0;
      if (!is_free || is_kept(column.name, keep) || !is_column_name(column.name)) return;
      if (variable == Variables::kIdx) schema_.numbered_column = columns.size();
      columns.push_back(column);
      stored_.push_back(variable);
    };
    add(Variables::kLabel, {"label", ColumnLayout::fixed, is_regression_ ? Dtype::float32 : Dtype::int64});
    add(Variables::kIdx, {"idx", ColumnLayout::fixed, Dtype::int64});
    for (std::size_t i = 0; i < variables_.all().size(); ++i) {
      if (const std::optional<Column>& column = variables_.all()[i].column) add(i, *column);
    }
  }

  void store(Example& example, std::size_t variable, ColumnLayout layout, ColumnBatch& column) const {
    const Value& value = example.source(variable);
    if (variable == Variables::kLabel) {
      const bool absent = is_unlabelled(value);
      example.tally.unlabelled += absent ? 1 : 0;
      const bool may_be_class = classes_.empty() && !is_regression_ && as_integer(value) == kUnlabelled;
      example.tally.minus_one_labels += may_be_class ? 1 : 0;
      is_regression_ ? append_number<float>(absent ? kUnlabelled : score_of(value), column)
                     : append_number<std::int64_t>(absent ? kUnlabelled : class_of(value, classes_), column);
    } else if (variable == Variables::kIdx) {
      append_number(index_of(value), column);
    } else if (layout == ColumnLayout::fixed) {
      append_number(example.integer(variable), column);
    } else {
      column.append_bytes(value.text);
    }
  }

  std::vector<std::string> classes_;
  bool is_regression_;
  Cleaning cleaning_;
  Variables variables_;
  TaskRule rule_;
  RowMaker maker_;
  /// The variable of each column after the maker's.
  std::vector<std::size_t> stored_;
  Schema schema_;
};

}  // namespace

std::unique_ptr<Encoder> make_prompt_encoder(const Tokenizer& tokenizer, const RowOptions& options,
                                             const PromptOptions& prompt) {
  const Task task = find_task(prompt.task);
  return std::make_unique<PromptEncoder>(tokenizer, task, options,
                                         with_presets(prompt, options, task, tokenizer));
}

}  // namespace tokenmill
