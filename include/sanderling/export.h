#pragma once

/// Marks the public interface. The libraries export nothing else.
#define SANDERLING_API __attribute__((visibility("default")))
