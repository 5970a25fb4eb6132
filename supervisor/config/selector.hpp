#pragma once

#include "config/reader.hpp"
#include "model/job.hpp"

namespace gpusup::config {

/// Replaces the keys of `selector` that the value gives.
void read_selector(const Value& value, Selector& selector);

}  // namespace gpusup::config
