#include "daemon/journal.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include "os/service.hpp"

namespace gpusup::daemon {
namespace {

constexpr std::size_t file_size = 2 << 20, older_files = 2;

spdlog::level::level_enum level_of(Note::Level level) {
  return level == Note::Level::info      ? spdlog::level::info
         : level == Note::Level::warning ? spdlog::level::warn
                                         : spdlog::level::err;
}

std::unique_ptr<spdlog::logger> logger_for(spdlog::sink_ptr sink, const std::string& pattern) {
  auto logger = std::make_unique<spdlog::logger>("", std::move(sink));
  logger->set_pattern(pattern);
  logger->flush_on(spdlog::level::info);
  // Status reports a failing disk; saying so for every line would only bury the rest.
  logger->set_error_handler([](const std::string&) {});
  return logger;
}

}  // namespace

/// Each logger is used by one background thread only.
struct Journal::Loggers {
  std::filesystem::path path;
  std::unique_ptr<spdlog::logger> terminal, file;

  bool open_file() try {
    if (!file)
      file = logger_for(std::make_shared<spdlog::sinks::rotating_file_sink_st>(path.string(), file_size, older_files),
                        "%Y-%m-%d %T %l: %v");
    return true;
  } catch (const spdlog::spdlog_ex&) {
    return false;
  }
};

Journal::Journal(const std::filesystem::path& state_folder, bool colour) : loggers_(std::make_shared<Loggers>()) {
  loggers_->path = state_folder / "logs" / "gpusup.log";
  const auto mode = colour ? spdlog::color_mode::always : spdlog::color_mode::never;
  loggers_->terminal = logger_for(std::make_shared<spdlog::sinks::stderr_color_sink_st>(mode), "%T %^%l%$: %v");
}

Journal::~Journal() = default;

void Journal::write(const Note& note) {
  const std::string line = printable(note.subject ? note.about() + " " + note.message : note.message);
  const auto level = level_of(note.level);
  terminal_.submit([loggers = loggers_, at = note.at, level, line] { loggers->terminal->log(at, {}, level, line); });
  disk_.submit([loggers = loggers_, at = note.at, level, line] {
    if (level >= spdlog::level::warn) os::report_event(level == spdlog::level::err, line);
    if (loggers->open_file()) loggers->file->log(at, {}, level, line);
  });
}

void Journal::print(std::FILE* stream, std::string text) {
  terminal_.submit([stream, text = std::move(text)] {
    std::fputs(text.c_str(), stream);
    std::fflush(stream);
  });
}

}  // namespace gpusup::daemon
