#pragma once

#include "config/reader.hpp"
#include "model/job.hpp"

namespace gpusup::config {

/// Where a text stands, which decides the placeholders that it may use.
enum class Place { program, argument, environment, workdir, hook };

/// Reports placeholders that do not exist in this place.
Template read_template(const Word& word, Place place, Diagnostics& diagnostics);
std::optional<Template> read_text_template(const Value& value, Place place);

/// A list of arguments. With `starts_with_program`, the first names the program.
Templates read_arguments(const Value& value, Place place, bool starts_with_program);

/// Adds to `env`, replacing variables of the same name.
void read_environment(const Value& value, Environment& env);

}  // namespace gpusup::config
