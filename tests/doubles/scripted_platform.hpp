#pragma once

#include <string>
#include <vector>

/// Gets ready for stop signals, and gives the arguments in UTF-8.
std::vector<std::string> begin(int argc, char** argv);
/// 0 if none came in that time.
int next_signal(long milliseconds);
unsigned long long affinity();
void start_child();
void hop();
