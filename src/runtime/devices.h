/// From the name of a device to its back end.
#pragma once

#include <sanderling/model.h>

#include <memory>

#include "backends/backend.h"

namespace sanderling {

/// Throws unless the device exists and suits the precision.
void check_device_options(const LoadOptions& options);

/// Null for the CPU.
std::shared_ptr<const DeviceBackend> open_device(const LoadOptions& options, const Stop& stop);

}  // namespace sanderling
