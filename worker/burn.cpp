#include "worker/burn.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <deque>
#include <thread>

#include "worker/burn_reference.hpp"
#include "worker/opencl.hpp"

namespace gpusup::worker {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// Long enough to make the gap between launches negligible, and far below a display driver's watchdog.
constexpr Seconds launch_length{0.2};
constexpr std::size_t launches_in_flight = 2;

std::atomic<bool> interrupted = false;

cl::Device open_device(std::optional<std::size_t> wanted) {
  std::vector<cl::Device> all;
  for (const cl::Platform& platform : platforms()) std::ranges::copy(devices_of(platform), std::back_inserter(all));
  const auto gpu = std::ranges::find_if(all, [](const cl::Device& d) { return facts_of(d).type == DeviceType::gpu; });
  const std::size_t index = wanted.value_or(gpu == all.end() ? 0 : gpu - all.begin());
  if (index >= all.size()) {
    throw std::runtime_error(fmt::format("there is no device {}: OpenCL offers {}. See `gpusup devices`", index,
                                         counted(all.size(), "device")));
  }
  const DeviceFacts facts = facts_of(all[index]);
  fmt::print("device {}: {}{}{}\n", index, facts.name, facts.pci ? ", pci " + facts.pci->brief() : "",
             facts.uuid ? ", uuid " + *facts.uuid : "");
  return all[index];
}

// clFinish and clWaitForEvents spin on NVIDIA. The next launch is already queued, so waking late costs nothing.
void sleep_until_complete(const cl::Event& event) {
  for (std::chrono::milliseconds pause{1};; pause = std::min(2 * pause, std::chrono::milliseconds{25})) {
    const cl_int status = event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
    if (status == CL_COMPLETE) return;
    if (status < 0) throw cl::Error(status, "a running kernel");
    std::this_thread::sleep_for(pause);
  }
}

/// A stream of checked launches on one device.
class Burner {
 public:
  struct Finished {
    double flops;
    Seconds started, ended;  ///< By the device's clock.
  };

  Burner(const cl::Device& device, const BurnOptions& options)
      : context_(device),
        queue_(context_, device, CL_QUEUE_PROFILING_ENABLE),
        kernel_(build_kernels(context_, "burn",
                              fmt::format("-DUNROLL={} -DSEEDS={}", options.unroll, BurnReference::seed_count)),
                "burn"),
        seeds_(upload(reference_.seeds())),
        sums_(upload(BurnReference::Sums{})),
        // Reading into ordinary memory would make the driver wait for the kernel, spinning.
        pinned_(context_, CL_MEM_ALLOC_HOST_PTR, sizeof(Results)),
        results_(static_cast<Results*>(
            queue_.enqueueMapBuffer(pinned_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, sizeof(Results)))),
        work_group_(options.work_group.value_or(
            std::min<std::size_t>(256, kernel_.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device)))),
        wave_(work_group_ * device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()) {
    kernel_.setArg(0, seeds_);
    kernel_.setArg(1, sums_);
    kernel_.setArg(2, BurnReference::angle);
    kernel_.setArg(3, BurnReference::steps / options.unroll);
  }

  Burner(const Burner&) = delete;
  Burner& operator=(const Burner&) = delete;

  ~Burner() {
    clEnqueueUnmapMemObject(queue_(), pinned_(), results_, 0, nullptr, nullptr);
    clFinish(queue_());
  }

  /// Waits for the oldest launch and checks its answer.
  Finished next() {
    while (in_flight_.size() < launches_in_flight) enqueue();
    const InFlight launch = in_flight_.front();
    in_flight_.pop_front();
    sleep_until_complete(launch.read);
    if (results_->at(launch.number % launches_in_flight) != reference_.after_launch(launch.number, launch.items)) {
      throw std::runtime_error(fmt::format(
          "wrong result in launch {}: the card is unstable, or the kernel did not run. Check clocks, power and cooling",
          launch.number));
    }
    const auto at = [](cl_ulong nanoseconds) { return Seconds(static_cast<double>(nanoseconds) * 1e-9); };
    const Finished finished{static_cast<double>(launch.items) * BurnReference::flops_per_item,
                            at(launch.kernel.getProfilingInfo<CL_PROFILING_COMMAND_START>()),
                            at(launch.kernel.getProfilingInfo<CL_PROFILING_COMMAND_END>())};
    resize(launch.items / wave_, finished.ended - finished.started);
    return finished;
  }

 private:
  using Results = std::array<BurnReference::Sums, launches_in_flight>;

  struct InFlight {
    std::uint32_t number;
    std::size_t items;
    cl::Event kernel, read;
  };

  template <typename T>
  cl::Buffer upload(T contents) {
    return {context_, CL_MEM_COPY_HOST_PTR, sizeof contents, &contents};
  }

  void enqueue() {
    InFlight launch{launches_++, waves_ * wave_};
    kernel_.setArg(4, launch.number);
    queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, launch.items, work_group_, nullptr, &launch.kernel);
    queue_.enqueueReadBuffer(sums_, CL_FALSE, 0, sizeof(BurnReference::Sums),
                             &results_->at(launch.number % launches_in_flight), nullptr, &launch.read);
    queue_.flush();
    in_flight_.push_back(launch);
  }

  // Launches stay a whole number of waves, so that every compute unit gets the same work.
  void resize(std::size_t waves, Seconds took) {
    const double fitting = static_cast<double>(waves) * std::min(launch_length / std::max(took, Seconds{1e-6}), 16.0);
    constexpr std::size_t most_items = std::size_t{1} << 30U;
    waves_ = std::max<std::size_t>(std::min(static_cast<std::size_t>(fitting), most_items / wave_), 1);
  }

  BurnReference reference_;
  cl::Context context_;
  cl::CommandQueue queue_;
  cl::Kernel kernel_;
  cl::Buffer seeds_, sums_, pinned_;
  Results* results_;
  std::size_t work_group_, wave_, waves_ = 1;
  std::uint32_t launches_ = 0;
  std::deque<InFlight> in_flight_;
};

}  // namespace

void burn(const BurnOptions& options) {
  Burner burner(open_device(options.device), options);
  // The first launch pays for compiling and for waking the card.
  Seconds period_start = burner.next().ended;
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { interrupted = true; });

  const auto began = Clock::now();
  auto reported = began;
  double flops = 0;
  for (bool last = false; !last && !interrupted;) {
    const Burner::Finished launch = burner.next();
    flops += launch.flops;
    const auto now = Clock::now();
    last = options.seconds && now - began >= Seconds(*options.seconds);
    if (last || now - reported >= std::chrono::seconds{1}) {
      // From end to end, so that gaps and time given to other processes count against the rate.
      fmt::print("rate {:.1f} GFLOP/s\n", flops / (launch.ended - period_start).count() * 1e-9);
      period_start = launch.ended;
      reported = now;
      flops = 0;
    }
  }
}

}  // namespace gpusup::worker
