#pragma once

#include "config/reader.hpp"
#include "model/config.hpp"

namespace gpusup::config {

/// The keys that are about the rig as a whole, at the top of the file or in a `rigs` entry.
std::vector<Value::Field> rig_keys(Config& config);

}  // namespace gpusup::config
