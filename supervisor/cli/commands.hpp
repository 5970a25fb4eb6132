#pragma once

#include <cstdio>

#include "cli/options.hpp"
#include "control/protocol.hpp"
#include "report/table.hpp"

/// Each command returns its exit status.
namespace gpusup::cli {

int main(const Words& argv);

inline constexpr const char* usual_config = "gpusup.yaml";

// supervise.cpp
int run(const Options& options);
int service(const Options& options);

// local.cpp: these look at the rig themselves.
std::optional<std::filesystem::path> find_config(const Options& options);
int devices(const Options& options);
int plan(const Options& options);
int init(const Options& options);
int move_while_stopped(const Options& options);

// remote.cpp: these ask the running supervisor.
int status(const Options& options);
int send(control::Request::Command command, const Options& options);

// records.cpp: these read the state directory.
int logs(const Options& options);
int events(const Options& options);
int rates(const Options& options);

/// Colour only on a terminal, and not under NO_COLOR.
report::Screen screen_of(std::FILE* stream);
int print(const control::Response& response);
int fail(int status, const Error& error);

}  // namespace gpusup::cli
