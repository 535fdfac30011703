#pragma once
// What `datasets` and `parquet` have in common: the columns that fine-tuning tools look for, and a card.

#include <string>
#include <string_view>

#include "export/formats/table.h"

namespace tokenmill::exporting {

/// Whole rows, unless a layout or a length is given.
Sampling table_sampling(const Job& job, const Dataset& dataset, Sampling asked);

Table trainer_table(Job& job);

/// The trainers' lines. `loader` is the function of `datasets` that reads the folder.
std::string table_configuration(Job& job, const Table& table, std::string_view loader);

/// A README.md for the hub. `front_matter` has whole lines of YAML.
std::string dataset_card(const Job& job, const Table& table, std::string_view loader,
                         std::string_view front_matter);

}  // namespace tokenmill::exporting
