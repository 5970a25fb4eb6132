#include <fmt/format.h>

#include <algorithm>

#include "daemon/supervisor.hpp"
#include "report/diagnostics.hpp"

namespace gpusup::daemon {

void Supervisor::load_at_boot() {
  std::error_code error;
  if (!std::filesystem::exists(config_->path, error) && !error) return;
  Diagnostics diagnostics;
  if (auto loaded = load_config({config_->path}, ConfigUse::run_unattended, diagnostics))
    return use(std::move(*loaded));
  journal_.print(stderr, report::diagnostics_text(diagnostics, errors_));
  fall_back_from(diagnostics);
}

void Supervisor::fall_back_from(const Diagnostics& diagnostics) {
  auto accepted = load_accepted_config(config_->path, state_folder_);
  // If the file is the one that was accepted, it is the rig that has changed, and what can run does.
  if (accepted && accepted->files == config_files_) return;
  const auto first = std::ranges::find(diagnostics.all(), Diagnostic::Severity::error, &Diagnostic::severity);
  const std::string problem =
      fmt::format("THE CONFIG IS BROKEN, so gpusup {}. {} Fix it, and run `gpusup reload`.",
                  accepted ? "runs the last one that it accepted" : "runs nothing", report::diagnostic_line(*first));
  use(accepted ? std::move(*accepted) : idle_config(config_->path));
  broken_config_ = problem;
  record({Note::Level::error, "config", {}, problem});
}

// The fault may pass by itself, as when a program lies on a disk that is mounted late.
void Supervisor::retry_broken_config() {
  next_config_retry_ = clock_.now() + 10s;
  Diagnostics diagnostics;
  const auto loaded = load_config({config_->path}, ConfigUse::run_unattended, diagnostics);
  if (loaded) plan(loaded->config, diagnostics);
  if (!diagnostics.has_errors()) reload(errors_);
}

void Supervisor::use(LoadedConfig loaded) {
  config_ = std::make_shared<const Config>(std::move(loaded.config));
  config_files_ = std::move(loaded.files);
  refused_reload_.reset();
  broken_config_.reset();
}

}  // namespace gpusup::daemon
