#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "worker/burn.hpp"
#include "worker/opencl.hpp"
#include "worker/platform.hpp"
#include "worker/probe.hpp"
#include "worker/sensors.hpp"

namespace gpusup::worker {
namespace {

int run(int argc, char** argv) {
  CLI::App app{"The part of gpusup that loads GPU drivers.", "gpusup-worker"};
  app.set_version_flag("--version", GPUSUP_VERSION);
  app.require_subcommand(1);

  app.add_subcommand("probe", "List OpenCL platforms and devices as JSON")->callback(probe);

  BurnOptions options;
  auto* burning = app.add_subcommand("burn", "Load a device with checked multiply-adds, and print its rate");
  burning->add_option("--device", options.device, "Index among all OpenCL devices (default: the first GPU)");
  burning->add_option("--wg", options.work_group, "Work-group size (default: 256)")->check(CLI::Range(1, 1 << 20));
  burning->add_option("--unroll", options.unroll, "Steps per pass of the loop")
      ->check(CLI::IsMember({1, 2, 4, 8, 16, 32, 64, 128}))
      ->capture_default_str();
  burning->add_option("--seconds", options.seconds, "Stop after this long")->check(CLI::NonNegativeNumber);
  burning->callback([&] { burn(options); });

  Words addresses;
  int milliseconds = 2000;
  auto* sensing = app.add_subcommand("sensors", "Print the sensors of cards as lines of JSON");
  sensing->add_option("--every-ms", milliseconds, "Time between readings")->check(CLI::PositiveNumber);
  sensing->add_option("address", addresses, "PCI addresses")->required();
  sensing->callback([&] {
    std::vector<PciAddress> cards;
    for (const auto& text : addresses) {
      const auto address = PciAddress::parse(text);
      if (!address) throw CLI::ValidationError(text, "not a PCI address such as 03:00.0");
      cards.push_back(*address);
    }
    report_sensors(cards, Duration(milliseconds));
  });

  try {
    app.parse(argc, argv);
    return 0;
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    fmt::print(stderr, "error: invalid argument: {}\nRun with --help to see the options.\n", printable(error.what()));
    return 2;
  }
}

}  // namespace
}  // namespace gpusup::worker

int main(int argc, char** argv) try {
  gpusup::worker::flush_every_line();
  return gpusup::worker::run(argc, argv);
} catch (const cl::Error& error) {
  std::fprintf(stderr, "error: %s\n", gpusup::worker::describe(error).c_str());
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
