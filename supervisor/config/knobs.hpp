#pragma once

#include "config/reader.hpp"
#include "model/tuning.hpp"

namespace gpusup::config {

/// Adds knobs, or changes those of the same name key by key.
void read_knobs(const Value& value, std::vector<Knob>& knobs);
std::vector<Constraint> read_constraints(const Value& value);

/// Checks what only the finished rules can tell: that knobs are complete and distinct, and constraints name them.
void check_rules(const TuneRules& rules, Diagnostics& diagnostics);

/// Why the field does not take this value, if it does not.
std::optional<Error> check_value(const KnobField& field, const std::string& value);

}  // namespace gpusup::config
