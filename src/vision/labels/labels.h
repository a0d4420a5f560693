/// Class names. docs/classification.md lists the forms that they come in.
#pragma once

#include <sanderling/classifier.h>

#include <string>
#include <string_view>
#include <vector>

#include "vision/messages.h"

namespace sanderling::vision {

using Labels = std::vector<std::string>;

/// A name for each class, from the options or else the model; or none, if neither has any.
Labels choose_labels(const Metadata& metadata, const ClassifierOptions& options,
                     std::size_t classes, Notices& notices);

/// These give the names in class order, however many there are. `classes` settles whether a
/// doubtful line is a name.
Labels parse_text_labels(std::string_view text, std::size_t classes, Notices& notices);
Labels parse_json_labels(std::string_view text);

/// From one row for each class: sorts by the rows' numbers if they have any, and drops those,
/// WordNet ids, quotes and later synonyms.
Labels names_from_rows(const std::vector<std::string_view>& rows, std::size_t classes);

/// The first synonym, without a WordNet id or quotes.
std::string short_name(std::string_view text);

struct NumberedName {
  std::size_t number = 0;
  std::string name;
};

/// The names in the order of their numbers. Throws unless these count up from 0 or 1.
Labels sort_by_number(std::vector<NumberedName> entries);

}  // namespace sanderling::vision
