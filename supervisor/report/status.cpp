#include "report/status.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/unit.hpp"

namespace gpusup::report {
namespace {

Colour colour_of(const WorkerStatus& worker) {
  using enum WorkerState;
  if (worker.state == blocked || worker.state == missing || worker.state == stuck) return Colour::red;
  if (worker.state == stopped || worker.state == done) return Colour::dim;
  return worker.state == running && worker.warnings.empty() ? Colour::green : Colour::yellow;
}

std::string rate_text(const std::optional<double>& rate, const std::optional<std::string>& unit) {
  return rate ? format_rate(*rate, unit.value_or("")) : "-";
}

std::string measure(const std::optional<double>& value, std::string_view unit) {
  return value ? fmt::format("{:.0f}{}", *value, unit) : "";
}

// Scaled from zero, so that ordinary jitter stays flat and a real drop stands out.
std::string sparkline(const std::vector<double>& rates) {
  static constexpr std::array bars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr std::size_t length = 12;
  const double highest = rates.empty() ? 0 : std::ranges::max(rates);
  std::string line;
  for (std::size_t i = rates.size() - std::min(rates.size(), length); i < rates.size(); ++i) {
    line += bars.at(highest > 0 ? static_cast<std::size_t>(std::lround(rates[i] / highest * 6)) : 0);
  }
  return line;
}

Words worker_table(const Snapshot& snapshot, const std::vector<const WorkerStatus*>& workers, const Screen& screen,
                   bool live) {
  Table table({{"WORKER"},
               {"DEVICE", false, live ? 4 : 1, 12},
               {"STATE"},
               {"RATE", true},
               {"RECENT", false, 1},
               {"TEMP", true, 1},
               {"POWER", true, 2},
               {"PID", true, live ? 7 : 2},
               {"CPUS", false, live ? 5 : 1, 7},
               {"CPU%", true, live ? 6 : 3},
               {"UP", true, 4},
               {"RESTARTS", true, live ? 3 : 1}});
  for (const WorkerStatus* worker : workers) {
    const Sensors* found = snapshot.sensors_of(worker->name.device);
    const Sensors sensors = found != nullptr ? *found : Sensors{};
    table.add({{worker->name.id()},
               {worker->name.device.name},
               {std::string(name_of(worker->state)), colour_of(*worker)},
               {rate_text(worker->rate, worker->unit)},
               {live ? sparkline(worker->recent_rates) : "", colour_of(*worker)},
               {measure(sensors.temperature, "°C")},
               {measure(sensors.power, " W")},
               {worker->pid ? std::to_string(*worker->pid) : "-"},
               {format_cpus(worker->cpus)},
               {measure(worker->cpu_percent, "")},
               {worker->uptime ? format_duration(std::chrono::floor<std::chrono::seconds>(*worker->uptime)) : "-"},
               {std::to_string(worker->restarts)}});
  }
  return table.lines(screen);
}

std::string total_text(const Total& total) {
  const std::string rate = total.rate ? rate_text(total.rate, total.unit) + ", " : "";
  const std::string per_watt =
      total.per_watt ? fmt::format(", {} per watt", rate_text(total.per_watt, total.unit)) : "";
  return fmt::format("{}: {}{} of {} running{}", total.job, rate, total.running, total.workers, per_watt);
}

void add_paragraph(Words& lines, const Screen& screen, std::string_view text, Colour colour = Colour::none) {
  for (const auto& line : screen.wrap(text)) lines.push_back(screen.paint(line, colour));
}

std::string or_none(const Words& words) { return words.empty() ? "none" : join(words); }

void explain(Words& lines, const WorkerStatus& worker, Time now, const Screen& screen) {
  const std::string id = worker.name.id();
  if (worker.reason)
    add_paragraph(lines, screen, fmt::format("{} ({}): {}.", id, name_of(worker.state), *worker.reason),
                  colour_of(worker));
  for (const auto& warning : worker.warnings)
    add_paragraph(lines, screen, fmt::format("{}: {}.", id, warning), Colour::yellow);
  if (worker.requested != worker.effective) {
    add_paragraph(lines, screen, "  requested tune: " + or_none(worker.requested));
    add_paragraph(lines, screen, "  effective tune: " + or_none(worker.effective));
  }
  const auto& failure = worker.last_failure;
  const auto mentions = [&](const std::string& text) { return contains(text, failure->evidence); };
  if (failure && now - failure->at < 1h && !mentions(worker.reason.value_or("")) &&
      std::ranges::none_of(worker.warnings, mentions)) {
    add_paragraph(lines, screen,
                  fmt::format("{}: {} ago, {}.", id, format_duration(now - failure->at), failure->text()));
  }
}

Words explanations(const Snapshot& snapshot, const Screen& screen) {
  Words lines;
  for (const auto& problem : snapshot.problems) add_paragraph(lines, screen, problem, Colour::red);
  for (const WorkerStatus& worker : snapshot.workers) explain(lines, worker, snapshot.now, screen);
  for (const auto& notice : snapshot.notices) add_paragraph(lines, screen, notice);
  return lines;
}

Words total_lines(const Snapshot& snapshot, const Screen& screen) {
  Words lines;
  for (const Total& total : snapshot.totals())
    add_paragraph(lines, screen, "Total for " + total_text(total), Colour::bold);
  return lines;
}

void add_section(Words& lines, const Words& section) {
  if (!section.empty() && !lines.empty()) lines.emplace_back();
  append(lines, section);
}

std::vector<const WorkerStatus*> all_workers(const Snapshot& snapshot) {
  std::vector<const WorkerStatus*> workers;
  for (const WorkerStatus& worker : snapshot.workers) workers.push_back(&worker);
  return workers;
}

}  // namespace

std::string status_text(const Snapshot& snapshot, const Screen& screen) {
  Words lines;
  if (!snapshot.workers.empty()) lines = worker_table(snapshot, all_workers(snapshot), screen, false);
  add_section(lines, total_lines(snapshot, screen));
  add_section(lines, explanations(snapshot, screen));
  add_section(lines, unowned_lines(snapshot.unowned_directories, screen));
  return lines.empty() ? "No job is enabled on this rig.\n" : text_of(lines);
}

Words unowned_lines(const Words& directories, const Screen& screen) {
  if (directories.empty()) return {};
  Words lines = screen.wrap("No worker owns these work directories any more. `gpusup move OLD WORKER` hands one over:");
  for (const auto& directory : directories) append(lines, screen.wrap("  " + directory, 4));
  return lines;
}

Words console_lines(const Snapshot& snapshot, const Screen& screen, Duration utc_offset) {
  const auto is_failing = [](const WorkerStatus& worker) { return worker.state == WorkerState::backoff; };
  const bool well = snapshot.healthy() && std::ranges::none_of(snapshot.workers, is_failing);
  const auto title = fmt::format("gpusup: {}  {}  {}", well ? "healthy" : "needs attention", printable(snapshot.rig),
                                 format_time(snapshot.now + utc_offset));
  Words lines{screen.paint(shorten(title, screen.width), well ? Colour::bold : Colour::red)};
  Words totals = total_lines(snapshot, screen);
  totals.resize(std::min(totals.size(), screen.height / 4));
  append(lines, totals);

  // The workers get what is left after problems and a few events. If they do not all fit, the troubled ones do.
  const auto room = [&] { return screen.height - std::min(screen.height, lines.size() + 1); };
  Words problems = explanations(snapshot, screen);
  if (const std::size_t most = screen.height / 3; problems.size() > most && most > 0) {
    problems.resize(most);
    problems.back() = screen.paint(shorten("… `gpusup status` says more", screen.width), Colour::dim);
  }
  auto workers = all_workers(snapshot);
  const std::size_t rows =
      std::max<std::size_t>(room() - std::min(room(), problems.size() + (problems.empty() ? 5 : 6)), 1);
  const std::size_t hidden = workers.size() - std::min(workers.size(), rows);
  if (hidden > 0)
    std::ranges::stable_sort(workers, std::greater(), [](const WorkerStatus* w) {
      return colour_of(*w) == Colour::green ? Colour::none : colour_of(*w);
    });
  workers.resize(workers.size() - hidden);
  if (!workers.empty()) add_section(lines, worker_table(snapshot, workers, screen, true));
  if (hidden > 0)
    lines.push_back(screen.paint(
        shorten(fmt::format("… and {} more; `gpusup status` lists them all", hidden), screen.width), Colour::dim));
  add_section(lines, problems);

  Words events;
  const auto& notes = snapshot.recent_notes;
  for (std::size_t i = notes.size() - std::min({notes.size(), room(), std::size_t{8}}); i < notes.size(); ++i) {
    const auto line =
        fmt::format("{} {} {}", format_time(notes[i].at + utc_offset).substr(11), notes[i].about(), notes[i].message);
    events.push_back(screen.paint(shorten(printable(line), screen.width),
                                  notes[i].level == Note::Level::info ? Colour::dim : Colour::yellow));
  }
  add_section(lines, events);
  lines.resize(std::min(lines.size(), screen.height));
  return lines;
}

std::string summary_line(const Snapshot& snapshot) {
  Words parts;
  for (const Total& total : snapshot.totals()) parts.push_back(total_text(total));
  append(parts, snapshot.problems);
  return printable(join(parts, " | "));
}

}  // namespace gpusup::report
