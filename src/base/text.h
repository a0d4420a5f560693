/// Words that people type.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace sanderling {

/// Whether it is among the words, in any case of ASCII letters.
bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);

/// The position of an option's value among its choices. Throws kInvalidArgument, listing them.
int choose(std::string_view option, std::string_view value,
           std::initializer_list<std::string_view> choices);

/// The stretches between separators. None is empty.
std::vector<std::string> split(std::string_view text, std::string_view separators);

/// From a list such as "image:NCHW,mask:NHW", the value for a name, or nothing. Text without a
/// colon is the value for every name.
std::string value_for(std::string_view name, std::string_view list);

}  // namespace sanderling
