#include "daemon/slips.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "plan/select.hpp"

namespace gpusup::daemon {
namespace {

namespace fs = std::filesystem;

void warn_about_files(const Launch& launch, const Config& config, std::set<std::string>& checked,
                      Diagnostics& diagnostics) {
  const auto arguments = launch.command.with({});
  for (const Argument& argument : arguments) {
    const std::string name = argument.text.substr(argument.text.starts_with('-') ? argument.text.find('=') + 1 : 0);
    if (name.empty() || argument.secret || fs::path(name).is_absolute() ||
        !checked.insert(launch.name.job + "/" + name).second)
      continue;
    std::error_code ignored;
    if (name.starts_with("~/")) {
      diagnostics.warn(argument.origin,
                       fmt::format("`{}` reaches the program with its ~, since no shell is used", name),
                       "Write the full path.");
    } else if (fs::is_regular_file(config.resolve(name), ignored) &&
               !fs::exists(fs::path(launch.workdir) / name, ignored)) {
      diagnostics.warn(
          argument.origin,
          fmt::format("`{}` is a file beside the config, but the worker runs in a directory of its own", name),
          fmt::format("If it means that file, write \"{{config_dir}}/{}\".", name));
    }
  }
}

void warn_about_arguments(const Launch& launch, Diagnostics& diagnostics) {
  static const Pattern flag_with_value = *Pattern::compile(R"(^--?[A-Za-z][\w-]* +\S+$)");
  for (const Argument& argument : launch.command.with({})) {
    if (argument.secret) continue;
    if (flag_with_value.matches(argument.text)) {
      diagnostics.warn(argument.origin, fmt::format("`{}` reaches the program as one argument", argument.text),
                       "Put a comma between the flag and its value.");
    }
    if (std::ranges::count(launch.tune, argument.text, &Setting::key) > 0) {
      diagnostics.warn(argument.origin,
                       fmt::format("`{}` is in `tune` and also here, so the program gets it twice", argument.text),
                       "Keep one of them.");
    }
  }
}

// A folder that is named outright is usually meant to hold checkpoints already.
void warn_about_workdir(const Launch& launch, Diagnostics& diagnostics) {
  const auto workdir = plan::settings_for(*launch.job, launch.name.device).workdir;
  std::error_code ignored;
  if (!workdir || std::ranges::any_of(workdir->parts(), &Template::Part::is_placeholder) ||
      fs::exists(launch.workdir, ignored))
    return;
  diagnostics.warn(workdir->origin,
                   fmt::format("{} does not exist yet, so the worker starts in an empty directory", launch.workdir),
                   "If it should hold your checkpoints, check the name.");
}

}  // namespace

void warn_about_likely_slips(const std::vector<Launch>& launches, const Config& config, Diagnostics& diagnostics) {
  std::set<std::string> checked;
  for (const Launch& launch : launches) {
    if (config.path.empty() || launch.name.instance > 0) continue;
    warn_about_files(launch, config, checked, diagnostics);
    warn_about_arguments(launch, diagnostics);
    if (!config.is_other_rig) warn_about_workdir(launch, diagnostics);
  }
}

}  // namespace gpusup::daemon
