#pragma once

#include "config/reader.hpp"
#include "model/tuning.hpp"

namespace gpusup::config {

/// Reads one layer of `tune`: a pasted line, a list of words, or a map from knobs to values.
Settings read_tune(const Value& value, const TuneRules& rules);

}  // namespace gpusup::config
