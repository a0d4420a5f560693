/// Reads the layers of a network from the names that exporters give its operators.
#pragma once

#include <sanderling/source_operator.h>

namespace sanderling::formats {

/// Fills in the module and the debug symbol from the operator's name, where they are empty and the
/// name has scopes. docs/debug-symbols.md lists the forms.
void read_scoped_name(SourceOperator& source);

}  // namespace sanderling::formats
