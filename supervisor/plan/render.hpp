#pragma once

#include <filesystem>

#include "model/config.hpp"
#include "model/launch.hpp"
#include "plan/select.hpp"

namespace gpusup::plan {

/// Where a worker works unless its job says otherwise.
std::filesystem::path default_workdir(const std::filesystem::path& state_dir, const WorkerName& name);

/// The placeholders that name a card; those that it has no value for are absent.
Substitutions device_values(const Device& device);

/// Fills in a worker's command lines, environment and folders; its CPUs are left open.
Launch render(const WorkerName& name, const std::shared_ptr<const Job>& job, const CardSettings& card,
              const Config& config, const std::filesystem::path& state_dir, Diagnostics& diagnostics);

}  // namespace gpusup::plan
