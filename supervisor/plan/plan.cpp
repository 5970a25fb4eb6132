#include "plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "plan/fit.hpp"
#include "plan/placement.hpp"
#include "plan/render.hpp"
#include "plan/select.hpp"

namespace gpusup::plan {
namespace {

class Planner {
 public:
  Planner(const Config& config, const Rig& rig, Diagnostics& diagnostics)
      : config_(config), rig_(rig), diagnostics_(diagnostics), usable_(rig.topology.cpus()) {}

  std::vector<Launch> run() {
    // Running workers stake their claims first, so that a card that appears cannot take a directory from one.
    for (const bool running : {true, false}) {
      std::size_t rank = 0;
      for (const auto& job : config_.jobs) {
        for (const Device& device : rig_.devices) {
          const std::string prefix = job->name + "/" + device.id + "/";
          const auto next = rig_.running_on.lower_bound(prefix);
          const bool runs = next != rig_.running_on.end() && next->first.starts_with(prefix);
          if (runs == running && takes(*job, device, rig_.devices)) add_card(job, device, rank);
          ++rank;
        }
        if (running) warn_about_selectors(*job);
      }
    }
    for (auto& [rank, worker] : accepted_) {
      launches_.push_back(std::move(worker.first));
      requests_.push_back(worker.second);
    }
    assign_cpus();
    return std::move(launches_);
  }

 private:
  void add_card(const std::shared_ptr<const Job>& job, const Device& device, std::size_t rank) {
    const CardSettings card = settings_for(*job, device);
    if (!card.enabled) return;
    const auto errors_before = diagnostics_.errors_reported();
    check_sharing(*job, device);
    check_tune(*job, device, card);
    check_cpus(card.cpu);
    if (std::ssize(accepted_) + card.instances > most_workers) {
      return diagnostics_.error(
          job->origin, fmt::format("with the job `{}` there would be more than {} workers", job->name, most_workers),
          "Lower `instances`.");
    }
    for (int instance = 0; instance < card.instances; ++instance) {
      Launch launch = render({job->name, device, instance}, job, card, config_, rig_.state_dir, diagnostics_);
      // Windows ignores letter case, and one config may serve both platforms.
      const auto [owner, is_free] = workdirs_.emplace(lower(launch.workdir), launch.name.id());
      if (!is_free) {
        diagnostics_.error(card.workdir ? card.workdir->origin : job->origin,
                           fmt::format("{} and {} would both work in {}, and spoil each other's files", owner->second,
                                       launch.name.id(), launch.workdir),
                           "Put {device.id} and {instance} in `workdir`, or set it under `per_device`.");
      }
      if (diagnostics_.errors_reported() != errors_before) return;
      accepted_.emplace(rank, std::pair(std::move(launch), card.cpu));
    }
  }

  void check_sharing(const Job& job, const Device& device) {
    const Job& first = *owners_.emplace(device.id, &job).first->second;
    if (&first == &job || (first.share && job.share)) return;
    diagnostics_.error(job.origin,
                       fmt::format("the jobs `{}` and `{}` both take {}", first.name, job.name, device.title()),
                       "Narrow their `devices`, or put `share: true` on both.");
  }

  void check_tune(const Job& job, const Device& device, const CardSettings& card) {
    for (const Fit::LeftOut& left : fit(card.tune, job.rules, device.limits).left_out) {
      if (!left.beyond_device) diagnostics_.add(left.why);
    }
  }

  void check_cpus(const CpuRequest& request) {
    if (!request.cpus) return;
    CpuSet absent;
    std::ranges::set_difference(*request.cpus, usable_, std::inserter(absent, absent.end()));
    if (absent.empty()) return;
    diagnostics_.error(request.origin,
                       fmt::format("`cpus` names CPU {}, which gpusup cannot use on this rig", format_cpus(absent)),
                       fmt::format("Choose among {}.", format_cpus(usable_)));
  }

  void warn_about_selectors(const Job& job) {
    const auto& all = rig_.devices;
    if (all.empty()) return;
    if (std::ranges::none_of(all, [&](const Device& device) { return takes(job, device, all); })) {
      const bool cpu_would_do =
          std::ranges::any_of(all, [&](const Device& device) { return matches(job.devices, device); });
      diagnostics_.warn(job.devices.origin.file ? job.devices.origin : job.origin,
                        fmt::format("the job `{}` matches no device", job.name),
                        cpu_would_do ? "A job takes only GPUs, unless `devices` says `type: cpu` or `type: any`."
                                     : "`gpusup devices` shows what there is.");
    }
    warn_about_addresses(job.devices);
    for (const DeviceRule& rule : job.per_device) {
      warn_about_addresses(rule.match);
      for (const auto& glob : rule.match.name) {
        const auto has_name = [&](std::string_view pattern) {
          return std::ranges::any_of(all, [&](const Device& device) { return glob_matches(pattern, device.name); });
        };
        if (has_name(glob) || !has_name("*" + glob + "*")) continue;
        diagnostics_.warn(rule.match.origin, fmt::format("no device is called exactly `{}`", glob),
                          fmt::format("Did you mean \"*{}*\"?", glob));
      }
    }
  }

  // A name or vendor may be meant for another rig, but an address that matches nothing is a slip or a lost card.
  void warn_about_addresses(const Selector& selector) {
    const auto check = [&](const Selector& single, const std::string& text) {
      if (std::ranges::any_of(rig_.devices, [&](const Device& device) { return matches(single, device); })) return;
      diagnostics_.warn(selector.origin, fmt::format("there is no device `{}`", text),
                        "`gpusup devices` shows what there is.");
    };
    for (const PciAddress& pci : selector.pci) check({.pci = {pci}}, pci.full());
    for (const auto& uuid : selector.uuid) check({.uuid = {uuid}}, uuid);
    for (const auto& id : selector.id) check({.id = {id}}, id);
  }

  void assign_cpus() {
    CpuSet reserved = config_.reserve_cpus;
    if (std::ranges::includes(reserved, usable_)) {
      diagnostics_.error(config_.reserve_origin, "`reserve_cpus` leaves no CPU for the workers",
                         fmt::format("Leave at least one of {} free.", format_cpus(usable_)));
      reserved.clear();
    }
    std::vector<Demand> demands;
    std::vector<Launch*> placed;
    std::map<std::string, CpuSet> near;
    for (std::size_t i = 0; i < launches_.size(); ++i) {
      const Device& device = launches_[i].name.device;
      const auto previous = rig_.running_on.find(launches_[i].name.key());
      const bool runs = previous != rig_.running_on.end();
      if (!device.present && !runs) continue;
      if (!near.contains(device.id)) near[device.id] = rig_.topology.near(device.pci);
      demands.push_back({requests_[i], near[device.id], runs ? previous->second : CpuSet{}});
      placed.push_back(&launches_[i]);
    }
    const std::vector<Placement> placements = place(demands, rig_.topology, reserved);
    for (std::size_t i = 0; i < placed.size(); ++i) {
      placed[i]->cpus = placements[i].cpus;
      placed[i]->placement = placements[i].why;
    }
    if (const auto sharing = std::ranges::count_if(placements, &Placement::shares_core)) {
      diagnostics_.warn(
          {}, fmt::format("{} cannot have a core to themselves", counted(static_cast<std::size_t>(sharing), "worker")),
          "That slows programs that keep their CPU busy; `gpusup status` shows how much each uses.");
    }
  }

  const Config& config_;
  const Rig& rig_;
  Diagnostics& diagnostics_;
  CpuSet usable_;
  std::multimap<std::size_t, std::pair<Launch, CpuRequest>> accepted_;  ///< By the order of jobs and cards.
  std::vector<Launch> launches_;
  std::vector<CpuRequest> requests_;
  std::map<std::string, const Job*> owners_;
  std::map<std::string, std::string> workdirs_;
};

}  // namespace

std::vector<Launch> make_plan(const Config& config, const Rig& rig, Diagnostics& diagnostics) {
  return Planner(config, rig, diagnostics).run();
}

}  // namespace gpusup::plan
