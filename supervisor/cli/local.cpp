#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "cli/commands.hpp"
#include "core/ledger.hpp"
#include "daemon/config_source.hpp"
#include "daemon/inventory.hpp"
#include "daemon/probe.hpp"
#include "os/service.hpp"
#include "os/topology.hpp"
#include "plan/fit.hpp"
#include "report/diagnostics.hpp"
#include "report/json.hpp"
#include "report/status.hpp"
#include "store/recall.hpp"
#include "store/workdirs.hpp"

namespace gpusup::cli {
namespace {

namespace fs = std::filesystem;

void show(const Diagnostics& diagnostics) { print({.err = report::diagnostics_text(diagnostics, screen_of(stderr))}); }

/// One look at the rig, for the commands that start no supervisor.
struct Survey {
  daemon::Inventory inventory;
  Memory memory;
};

std::variant<Survey, int> survey(const Options& options, Duration usual_timeout) {
  auto topology = os::load_topology(options.topology);
  if (!topology) return fail(options.topology ? control::misuse : control::trouble, topology.error());
  daemon::Machine machine;
  daemon::Prober prober(machine);
  Result<std::vector<Platform>> platforms = Error{};
  prober.probe(options.probe_timeout.value_or(usual_timeout), [&](Result<std::vector<Platform>> found) {
    platforms = std::move(found);
    machine.loop.stop();
  });
  machine.loop.run();
  if (!platforms)
    return fail(control::trouble,
                {platforms.error().message, "See whether `clinfo` works; --probe-timeout gives a slow driver longer."});
  const auto memory = store::recall(options.state_folder);
  Survey result{{options.state_folder, std::move(*topology), memory ? memory->cards : std::vector<KnownCard>{}},
                memory ? *memory : Memory{}};
  result.inventory.update(std::move(*platforms));
  if (result.inventory.devices().empty()) {
    print({.err = "warning: OpenCL offers no device. Install your card's OpenCL driver, and check that this user is in "
                  "the groups video and render.\n"});
  }
  return result;
}

/// Calls `use` with the config and its workers on this rig, unless there are errors to show.
template <typename Use>
int with_plan(const Options& options, Use use) {
  Diagnostics diagnostics;
  const auto config = daemon::load_config({find_config(options), options.rig}, daemon::ConfigUse::shown, diagnostics);
  if (!config) {
    show(diagnostics);
    return control::misuse;
  }
  const auto found = survey(options, config->config.probe_timeout);
  if (const int* status = std::get_if<int>(&found)) return *status;
  const auto launches = std::get<Survey>(found).inventory.plan(config->config, {}, diagnostics);
  show(diagnostics);
  return diagnostics.has_errors() ? control::misuse : use(config->config, std::get<Survey>(found), launches);
}

report::PlannedWorker as_it_would_start(const Launch& launch, const Memory& memory) {
  const auto remembered = memory.ledgers.find(core::ledger::key_of(launch));
  Ledger ledger = remembered == memory.ledgers.end() ? Ledger{} : remembered->second;
  core::ledger::request(ledger, launch.tune);
  report::PlannedWorker worker{launch, core::ledger::effective(ledger, launch)};
  for (const auto& left : plan::fit(launch.tune, launch.job->rules, launch.name.device.limits).left_out) {
    worker.notes.push_back(fmt::format("{}, so this card runs without it", left.why.problem.message));
  }
  for (const DroppedSetting& dropped : ledger.dropped) {
    worker.notes.push_back(fmt::format("`{}`, dropped after {}", dropped.setting.text(), dropped.cause.text()));
  }
  return worker;
}

}  // namespace

std::optional<fs::path> find_config(const Options& options) {
  if (options.config) return options.config;
  if (const auto named = os::variable("GPUSUP_CONFIG")) return *named;
  for (const fs::path& folder :
       {fs::path(), os::config_folder_of(os::ServiceKind::user), os::config_folder_of(os::ServiceKind::system)}) {
    // A config that is passed over would put the built-in load on the cards in its place.
    for (const char* name : {usual_config, "gpusup.yml"}) {
      std::error_code ignored;
      if (fs::exists(fs::symlink_status(folder / name, ignored))) return folder / name;
    }
  }
  return std::nullopt;
}

int devices(const Options& options) {
  const auto found = survey(options, Config{}.probe_timeout);
  if (const int* status = std::get_if<int>(&found)) return *status;
  const daemon::Inventory& inventory = std::get<Survey>(found).inventory;
  return print({.out = options.json
                           ? report::devices_json(inventory.devices(), inventory.topology())
                           : report::devices_text(inventory.devices(), inventory.topology(), screen_of(stdout)),
                .err = report::text_of(inventory.notes())});
}

int plan(const Options& options) {
  return with_plan(options, [&](const Config& config, const Survey& found, const std::vector<Launch>& launches) {
    std::vector<report::PlannedWorker> workers;
    for (const Launch& launch : launches) workers.push_back(as_it_would_start(launch, found.memory));
    const Words unowned = config.is_other_rig ? Words{} : daemon::unowned_directories(options.state_folder, launches);
    if (options.json) return print({.out = report::plan_json(config.rig, workers, unowned)});
    const report::Screen screen = screen_of(stdout);
    return print({.out = report::plan_text(workers, screen) + report::text_of(report::unowned_lines(unowned, screen)),
                  .err = config.path.empty()
                             ? "There is no config, so this is the built-in default. `gpusup init` writes one.\n"
                             : ""});
  });
}

int init(const Options& options) {
  const fs::path file = options.config.value_or(usual_config);
  std::error_code ignored;
  if (file != "-" && fs::exists(fs::symlink_status(file, ignored))) {
    return fail(control::misuse, {fmt::format("{} exists already, and was left as it is", file.string()),
                                  "Name another file with -c, or use `-c -` to print the config."});
  }
  const auto found = survey(options, Config{}.probe_timeout);
  if (const int* status = std::get_if<int>(&found)) return *status;
  const std::string text = report::starter_config(std::get<Survey>(found).inventory.devices());
  if (file == "-") return print({.out = text});
  if (!(std::ofstream(file) << text << std::flush)) {
    return fail(control::trouble,
                {fmt::format("{} cannot be written: {}", file.string(), std::generic_category().message(errno))});
  }
  const fs::path services = os::config_folder_of(os::ServiceKind::system) / usual_config;
  const std::string flag = options.config ? fmt::format(" -c \"{}\"", file.string()) : "";
  std::string next = fmt::format("start it with `gpusup run{}`", flag);
  if (os::system_service_is_running()) {
    next = (fs::equivalent(file, services, ignored)
                ? ""
                : fmt::format("copy it to {} for the service, and ", services.string())) +
           "run `gpusup reload`";
  }
  return print(
      {.out = printable(fmt::format("Wrote {}. Check it with `gpusup plan{}`, then {}.", file.string(), flag, next)) +
              "\n"});
}

int move_while_stopped(const Options& options) {
  const auto lock = os::lock_state_folder(options.state_folder);
  if (!lock) return fail(control::trouble, lock.error());
  return with_plan(options, [&](const Config& config, const Survey& found, const std::vector<Launch>& launches) {
    const auto is_target = [&](const Launch& launch) { return launch.name.answers_to(options.to); };
    if (std::ranges::count_if(launches, is_target) != 1) {
      return fail(control::misuse,
                  {fmt::format("`{}` is not the id of one worker", options.to), "`gpusup plan` lists them."});
    }
    const auto from = store::find_directory(options.state_folder, options.what, found.inventory.known());
    if (!from) return fail(control::misuse, from.error());
    const Launch& target = *std::ranges::find_if(launches, is_target);
    if (const auto error = store::check_hand_over(*from, target, config.path)) return fail(control::misuse, *error);
    const auto moved = store::hand_over(*from, target.workdir);
    return moved ? print({.out = printable(*moved) + "\n"}) : fail(control::trouble, moved.error());
  });
}

}  // namespace gpusup::cli
