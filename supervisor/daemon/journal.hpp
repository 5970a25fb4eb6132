#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "model/snapshot.hpp"
#include "store/background.hpp"

namespace gpusup::daemon {

/// The supervisor's own output: its log, on stderr and in logs/gpusup.log, and the summary on stdout.
/// No call waits for a terminal, a pipe or the disk.
class Journal {
 public:
  Journal(const std::filesystem::path& state_folder, bool colour);
  ~Journal();

  void write(const Note& note);
  void print(std::FILE* stream, std::string text);

 private:
  struct Loggers;
  std::shared_ptr<Loggers> loggers_;
  store::Background terminal_, disk_;
};

}  // namespace gpusup::daemon
