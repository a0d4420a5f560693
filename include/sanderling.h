/// The C API, under a shorter name.
#pragma once

#include <sanderling/sanderling.h>
