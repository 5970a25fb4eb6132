#pragma once

namespace gpusup::worker {

/// Prints every OpenCL platform and its devices, in the loader's order, as one line of JSON.
void probe();

}  // namespace gpusup::worker
