#include "cli/options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "control/protocol.hpp"
#include "os/service.hpp"
#include "os/system.hpp"

namespace gpusup::cli {
namespace {

namespace fs = std::filesystem;

void add_duration(CLI::App* command, const std::string& name, std::optional<Duration>& target,
                  const std::string& help) {
  const auto store = [&target, name](const std::string& text) {
    target = parse_duration(text);
    if (!(target > 0ms))
      throw CLI::ValidationError(name, "give a length of time with its unit, such as 30s, 10m or 2h");
  };
  command->add_option_function<std::string>(name, store, help)->type_name("TIME");
}

void add_path(CLI::App* command, const std::string& name, std::optional<fs::path>& target, const std::string& help) {
  command->add_option_function<std::string>(
             name, [&target](const std::string& text) { target = text; }, help)
      ->type_name("FILE");
}

void describe(CLI::App& app, Options& options) {
  const auto command = [&](const char* name, const char* help) {
    return app.add_subcommand(name, help)->fallthrough();
  };
  auto* run = command("run", "Supervise the workers, in the foreground");
  auto* status = command("status", "Show workers, rates and totals");
  auto* devices = command("devices", "List the devices, with their limits and selectors");
  auto* plan = command("plan", "Check the config and show what would run where; start nothing");
  auto* init = command("init", "Write a commented config for this rig");
  command("reload", "Apply a changed config, restarting only the workers that it changes");
  auto* start = command("start", "Start workers that are stopped, blocked or done");
  auto* stop = command("stop", "Stop workers, and keep them stopped");
  auto* restart = command("restart", "Restart workers, with every tune setting back in");
  auto* logs = command("logs", "Show what workers printed");
  auto* events = command("events", "Show what happened, and what gpusup did about it");
  auto* rates = command("rates", "Show each worker's mean rate, hour by hour");
  auto* forget = command("forget", "Forget a card's proven and rejected settings; give up a lost card");
  auto* move = command("move", "Hand a work directory to another worker");

  auto* service = command("service", "Install or uninstall the service that starts gpusup at boot");
  service->add_option("action", options.what, "install or uninstall; the service manager uses the others")
      ->required()
      ->check(CLI::IsMember({"install", "uninstall", "run", "clean-up"}));
  service->add_flag("--user,--at-logon", options.for_user, "Your own service, which needs no administrator");

  for (auto* with_config : {run, plan, move})
    add_path(with_config, "-c,--config", options.config, "The config (default: gpusup.yaml)");
  add_path(init, "-c,--config", options.config, "The file to write, or - for standard output (default: gpusup.yaml)");
  for (auto* with_json : {status, devices, plan, events, rates})
    with_json->add_flag("--json", options.json, "Print JSON");
  for (auto* probing : {devices, plan, init})
    add_duration(probing, "--probe-timeout", options.probe_timeout, "How long the drivers may take to answer");
  for (auto* placing : {devices, plan})
    add_path(placing, "--topology", options.topology, "Use the CPUs of this hwloc XML file");
  for (auto* selecting : {start, stop, restart, logs, events, rates}) {
    selecting->add_option("what", options.what, "A job, a device or a worker id (default: all)");
  }
  for (auto* listing : {logs, events, rates}) {
    listing->add_option("-n,--lines", options.lines, "How many of the latest to show")
        ->check(CLI::NonNegativeNumber)
        ->capture_default_str();
  }
  status->add_flag("-w,--watch", options.watch, "Keep it up to date; q quits");
  plan->add_option("--rig", options.rig, "Apply the `rigs` entries for this name");
  add_duration(stop, "--for", options.duration, "Start again after this long");
  logs->add_flag("-f,--follow", options.follow, "Go on showing new lines");
  forget->add_option("device", options.what, "Its address, UUID or id")->required();
  move->add_option("old", options.what, "The directory, or the id that its worker had")->required();
  move->add_option("new", options.to, "The id of the worker that gets it")->required();
}

// Commands that only look or ask go to the service when there is one, unless the user has a gpusup of their own.
fs::path usual_state_folder(const Options& options) {
  fs::path own = os::state_folder_of(os::ServiceKind::user), system = os::state_folder_of(os::ServiceKind::system);
  if (options.command == "service") return options.for_user ? own : system;
  if (options.command == "run") return own;
  std::error_code ignored;
  const bool service_is_meant =
      os::system_service_is_running() || (!fs::exists(own, ignored) && fs::exists(system, ignored));
  return service_is_meant && control::ask(own, {}).status == control::not_running ? system : own;
}

int complain(CLI::App& app, const CLI::ParseError& error) {
  Words names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (!app.get_subcommands().empty()) {
    fmt::print(stderr, "error: {}\n{}See `gpusup {} --help`.\n", printable(error.what()),
               contains(error.what(), ".yaml") ? "A config file goes after -c. " : "",
               app.get_subcommands().front()->get_name());
  } else if (const Words extra = app.remaining(); !extra.empty()) {
    fmt::print(stderr, "error: `{}` is not a command. {}\n", printable(extra.front()), suggest(extra.front(), names));
  } else {
    fmt::print(stderr, "{}", app.help());
  }
  return control::misuse;
}

}  // namespace

std::variant<Options, int> parse_options(const Words& argv) {
  CLI::App app{"Keeps every GPU of a rig doing useful work.", "gpusup"};
  Options options;
  std::string state_folder;
  app.set_version_flag("--version", "gpusup " GPUSUP_VERSION);
  app.add_option("--state-dir", state_folder, "Where work, logs and history are kept (or GPUSUP_STATE_DIR)")
      ->type_name("DIR");
  app.require_subcommand(1);
  describe(app, options);
  try {
    app.parse(Words(argv.rbegin(), argv.rend() - 1));
  } catch (const CLI::ParseError& error) {
    return error.get_exit_code() == 0 ? app.exit(error) : complain(app, error);
  }
  options.command = app.get_subcommands().front()->get_name();
  if (state_folder.empty()) state_folder = os::variable("GPUSUP_STATE_DIR").value_or("");
  options.state_folder_was_given = !state_folder.empty();
  if (state_folder.empty()) state_folder = usual_state_folder(options).string();
  // Canonical, because workers are recognised by the folder that their supervisor had.
  std::error_code error;
  fs::path folder = fs::weakly_canonical(fs::absolute(state_folder), error);
  if (error) folder = fs::absolute(state_folder);
  options.state_folder = folder.has_filename() ? folder : folder.parent_path();
  return options;
}

}  // namespace gpusup::cli
