#include <fmt/format.h>

#include <thread>

#include "cli/commands.hpp"
#include "daemon/supervisor.hpp"
#include "os/service.hpp"
#include "os/terminal.hpp"
#include "os/topology.hpp"
#include "report/diagnostics.hpp"

namespace gpusup::cli {
namespace {

namespace fs = std::filesystem;

os::ServiceKind kind_of(const Options& options) {
  return options.for_user ? os::ServiceKind::user : os::ServiceKind::system;
}

int supervise(const Options& options, daemon::LoadedConfig config, bool is_service) {
  const auto lock = os::lock_state_folder(options.state_folder);
  auto topology = lock ? os::load_topology() : lock.error();
  if (!topology) {
    os::report_event(true, topology.error().text());
    return fail(control::trouble, topology.error());
  }
  // The folder that it was started in may be deleted or unmounted during the months that follow.
  std::error_code ignored;
  fs::current_path(options.state_folder, ignored);
  const int status = daemon::Supervisor({options.state_folder, std::move(config), std::move(*topology),
                                         screen_of(stderr), os::terminal_size(stdout).has_value(), is_service,
                                         !options.state_folder_was_given &&
                                             options.state_folder != os::state_folder_of(os::ServiceKind::system)})
                         .run();
  if (store::Background::any_left_behind()) os::exit_at_once(status);
  return status;
}

// Nobody is there to read an error, so the supervisor starts in any case, and sees to the config itself.
int supervise_unattended(const Options& options, const fs::path& config) {
  return supervise(options, daemon::idle_config(fs::absolute(config).lexically_normal()), true);
}

int refuse_second_set() {
  return fail(control::trouble,
              {"the gpusup service is running, and a second set of workers would fight it for the cards",
               "`gpusup status` shows it. Stop it, or remove it with `gpusup service uninstall`. With --state-dir, "
               "gpusup runs beside it on purpose."});
}

}  // namespace

int run(const Options& options) {
  if (os::is_under_service_manager()) {
    return supervise_unattended(
        options, find_config(options).value_or(os::config_folder_of(os::ServiceKind::system) / usual_config));
  }
  if (!options.state_folder_was_given && os::system_service_is_running()) return refuse_second_set();
  Diagnostics diagnostics;
  auto config = daemon::load_config({find_config(options)}, daemon::ConfigUse::run, diagnostics);
  print({.err = report::diagnostics_text(diagnostics, screen_of(stderr))});
  return config ? supervise(options, std::move(*config), false) : control::misuse;
}

int service(const Options& options) {
  const os::ServiceKind kind = kind_of(options);
  const fs::path config = options.config.value_or(os::config_folder_of(kind) / usual_config);
  if (options.what == "clean-up") {
    os::clean_up_after_service(options.state_folder);
    return control::success;
  }
  const auto must_give_way = [&] {
    return options.for_user && !options.state_folder_was_given && os::system_service_is_running();
  };
  if (options.what != "uninstall" && must_give_way()) {
    const int status = refuse_second_set();
    if (options.what == "install") return status;
    // A window that closed at once would tell nobody why nothing runs.
    while (must_give_way()) std::this_thread::sleep_for(1s);
  }
  if (options.what == "run") return os::run_as_service(kind, [&] { return supervise_unattended(options, config); });

  const bool installs = options.what == "install";
  if (installs && !options.for_user &&
      control::ask(os::state_folder_of(os::ServiceKind::user), {}).status != control::not_running) {
    return fail(control::trouble, {"a gpusup of your own is running, and the service would fight it for the cards",
                                   "Stop that one first."});
  }
  const auto done = installs ? os::install_service(kind) : os::uninstall_service(kind);
  if (!done) return fail(control::trouble, done.error());
  const std::string where = printable(
      installs
          ? fmt::format("It runs {}, and idles until that exists. After an edit, run `gpusup reload`. Its workers have "
                        "directories of their own; `workdir` or `gpusup move` gives them earlier checkpoints.",
                        config.string())
          : fmt::format("Its config in {}, and its work and history in {}, are kept.", config.parent_path().string(),
                        os::state_folder_of(kind).string()));
  return print({.out = *done + "\n" + where + "\n"});
}

}  // namespace gpusup::cli
