/// Class names. docs/classification.md lists the forms that they come in.
#pragma once

#include <sanderling/classifier.h>

#include <string>
#include <string_view>
#include <vector>

#include "vision/messages.h"

namespace sanderling::vision {

struct Label {
  std::string name;
  std::string entry = {};  ///< What the list says of the class, with any id and synonyms.
  std::size_t number = 0;  ///< 0 if the list has no numbers.
};

using Labels = std::vector<Label>;

struct ClassNames {
  Labels labels;         ///< One for each of the model's classes, or none.
  int first_number = 0;  ///< 1 if the list that was given counts from 1.
  int shift = 0;         ///< Added to a number in that list, it gives the model's index.

  /// Without a label, the index as text.
  std::string name_of(std::int64_t index) const;
};

/// From the options or else the model.
ClassNames choose_labels(const Metadata& metadata, const ClassifierOptions& options,
                         std::size_t classes, Notices& notices);

bool is_background(const Label& label);

/// These give the names in class order, however many there are. `classes` settles whether a
/// doubtful line is a name.
Labels parse_text_labels(std::string_view text, std::size_t classes, Notices& notices);
Labels parse_json_labels(std::string_view text);

/// From one row for each class: sorts by the rows' numbers if they have any, and drops those,
/// WordNet ids, quotes and later synonyms.
Labels names_from_rows(const std::vector<std::string_view>& rows, std::size_t classes);

/// The first synonym, without a WordNet id or quotes.
std::string short_name(std::string_view text);

inline Label to_label(std::string_view entry) { return {short_name(entry), std::string(entry)}; }

struct NumberedName {
  std::size_t number = 0;
  Label label;
};

/// The names in the order of their numbers. Throws unless these count up from 0 or 1.
Labels sort_by_number(std::vector<NumberedName> entries);

}  // namespace sanderling::vision
