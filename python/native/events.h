/// What a run is asked to tell of itself, and how that crosses to Python. It all needs the GIL.
#pragma once

#include <sanderling/events.h>
#include <sanderling/session.h>
#include <sanderling/source_operator.h>

#include <vector>

#include "convert.h"

namespace sanderling::python {

/// `watching` is (capture, capture_file, capture_limit, check_finite, profile, sink).
void add_watching(RunOptions& options, const nb::tuple& watching);

/// None for an empty one.
nb::object to_python(const SourceOperator& source);
nb::object to_python(const StepInfo& step);
nb::object to_python(const ThreadSpan& span);

template <typename Item, typename Convert>
nb::tuple tuple_of(const std::vector<Item>& items, const Convert& convert) {
  nb::list results;
  for (const Item& item : items) results.append(convert(item));
  return nb::tuple(results);
}

}  // namespace sanderling::python
