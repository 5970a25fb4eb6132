#pragma once

#include <vector>

#include "os/children.hpp"
#include "os/windows/win32.hpp"

namespace gpusup::os {

/// What CreateProcess is to pass on, and nothing else.
class Attributes {
 public:
  Attributes() {
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(nullptr, 2, 0, &size);
    storage_.resize(size);
    InitializeProcThreadAttributeList(get(), 2, 0, &size);
  }
  Attributes(const Attributes&) = delete;
  Attributes& operator=(const Attributes&) = delete;
  ~Attributes() { DeleteProcThreadAttributeList(get()); }

  LPPROC_THREAD_ATTRIBUTE_LIST get() { return reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(storage_.data()); }
  template <typename T>
  void set(DWORD_PTR attribute, T& value) {
    UpdateProcThreadAttribute(get(), 0, attribute, static_cast<void*>(&value), sizeof value, nullptr, nullptr);
  }

 private:
  std::vector<char> storage_;
};

struct Spawned {
  Handle job, process;
  Handle output;  ///< Our end, for overlapped reading.
  DWORD pid = 0;
};

/// Starts the command with a hidden console of its own, in a job that ends it when the last handle closes. It is
/// in the job, and on its CPUs, before its first instruction.
Result<Spawned> spawn(const Command& command);

void move_to_cpus(HANDLE job, const CpuSet& cpus);
/// The live processes of a job.
std::vector<DWORD> members_of(HANDLE job);
Exit describe_exit(DWORD code);

}  // namespace gpusup::os
