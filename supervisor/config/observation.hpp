#pragma once

#include "config/reader.hpp"
#include "model/job.hpp"

namespace gpusup::config {

/// The keys of a job that say how to read its program's output and when to give up on it.
std::vector<Value::Field> observation_keys(Job& job);

}  // namespace gpusup::config
