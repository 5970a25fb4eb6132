#include "plan/placement.hpp"

#include <algorithm>
#include <map>

#include "plan/flow.hpp"

namespace gpusup::plan {
namespace {

// The parts of a Flow::Cost, weightiest first.
enum Part : std::size_t { overload, sibling, far, crowd, slow, moved, shared_l2, first_core };

Flow::Cost cost_of(std::initializer_list<std::pair<Part, int>> parts) {
  Flow::Cost cost{};
  for (const auto& [part, amount] : parts) cost.at(part) = amount;
  return cost;
}

struct Seat {
  Core core;
  bool is_first = false;
  int fixed_users = 0;  ///< Workers whose `cpus` name this core.
  std::vector<std::size_t> workers;

  [[nodiscard]] bool touches(const CpuSet& cpus) const {
    return std::ranges::any_of(core.threads, [&](int cpu) { return cpus.contains(cpu); });
  }
  [[nodiscard]] int users() const { return fixed_users + static_cast<int>(workers.size()); }
};

bool is_automatic(const Demand& demand) { return demand.request.pin && !demand.request.cpus; }

class Placer {
 public:
  Placer(const std::vector<Demand>& demands, const Topology& topology, const CpuSet& reserved) : demands_(demands) {
    CpuSet fixed;
    for (const Demand& demand : demands) {
      if (demand.request.cpus) fixed.insert(demand.request.cpus->begin(), demand.request.cpus->end());
    }
    for (const Core& core : topology.cores) {
      Seat seat{core, &core == topology.cores.data()};
      std::erase_if(seat.core.threads, [&](int cpu) { return reserved.contains(cpu); });
      if (seat.core.threads.empty()) continue;
      seat.fixed_users = seat.touches(fixed) ? 1 : 0;
      std::ranges::stable_partition(seat.core.threads, [&](int cpu) { return fixed.contains(cpu); });
      all_cpus_.insert(seat.core.threads.begin(), seat.core.threads.end());
      seats_.push_back(std::move(seat));
    }
    for (std::size_t worker = 0; worker < demands.size(); ++worker) {
      if (!is_automatic(demands[worker])) continue;
      needed_[worker] = std::min(demands[worker].request.cores, static_cast<int>(seats_.size()));
      units_ += needed_[worker];
      groups_[{demands[worker].near, needed_[worker] > 1 ? worker + 1 : 0}].push_back(worker);
    }
  }

  std::vector<Placement> run() {
    const std::size_t source = flow_.add_node(), sink = flow_.add_node();
    const std::vector<std::size_t> seat_nodes = add_seats(sink);
    std::vector<std::vector<Route>> routes;
    for (const auto& [key, workers] : groups_) routes.push_back(add_group(key.first, workers, source, seat_nodes));
    flow_.solve(source, sink);
    auto group_routes = routes.begin();
    for (const auto& [key, workers] : groups_) deal(workers, *group_routes++);
    return placements();
  }

 private:
  /// The two ways from a group of workers to a seat: for those who already sit there, and for the rest.
  struct Route {
    std::size_t staying, arriving;
  };

  // Each further user of a core, and each further busy core of an L2 cache, costs more than the one before.
  std::vector<std::size_t> add_seats(std::size_t sink) {
    std::map<int, std::size_t> caches;
    std::map<int, int> cores_on_cache;
    int fastest = 0, most_threads = 0;
    for (const Seat& seat : seats_) {
      fastest = std::max(fastest, seat.core.speed);
      most_threads = std::max(most_threads, static_cast<int>(seat.core.threads.size()));
      cores_on_cache[seat.core.l2] += seat.fixed_users;
    }
    const int most_users = units_ / static_cast<int>(seats_.size()) + most_threads + 2;
    std::vector<std::size_t> nodes;
    for (const Seat& seat : seats_) {
      const std::size_t node = nodes.emplace_back(flow_.add_node());
      const int slowness = fastest - seat.core.speed, first = seat.is_first ? 1 : 0;
      if (seat.fixed_users == 0) {
        if (!caches.contains(seat.core.l2)) caches[seat.core.l2] = flow_.add_node();
        flow_.add_edge(node, caches[seat.core.l2], 1, cost_of({{slow, slowness}, {first_core, first}}));
        flow_.add_edge(caches[seat.core.l2], sink, 1, cost_of({{shared_l2, cores_on_cache[seat.core.l2]++}}));
      }
      for (int user = 2; user <= most_users; ++user) {
        const int excess = user > static_cast<int>(seat.core.threads.size()) ? user : 0;
        flow_.add_edge(
            node, sink, 1,
            cost_of({{overload, excess}, {sibling, 1}, {crowd, user}, {slow, slowness}, {first_core, first}}));
      }
    }
    return nodes;
  }

  // Workers whose cards are near the same CPUs are interchangeable, which keeps the network small.
  std::vector<Route> add_group(const CpuSet& near, const std::vector<std::size_t>& workers, std::size_t source,
                               const std::vector<std::size_t>& seat_nodes) {
    const std::size_t node = flow_.add_node();
    int units = 0;
    for (const std::size_t worker : workers) units += needed_[worker];
    flow_.add_edge(source, node, units);
    std::vector<Route> routes;
    for (std::size_t s = 0; s < seats_.size(); ++s) {
      const int distance = seats_[s].touches(near) ? 0 : 1;
      const auto sitting =
          std::ranges::count_if(workers, [&](std::size_t w) { return seats_[s].touches(demands_[w].previous); });
      routes.push_back({flow_.add_edge(node, seat_nodes[s], static_cast<int>(sitting), cost_of({{far, distance}})),
                        flow_.add_edge(node, seat_nodes[s], static_cast<int>(std::ssize(workers) - sitting),
                                       cost_of({{far, distance}, {moved, 1}}))});
    }
    return routes;
  }

  // Hands the seats that a group has won to its workers.
  void deal(const std::vector<std::size_t>& workers, const std::vector<Route>& routes) {
    std::vector<int> won;
    for (const Route& route : routes) won.push_back(flow_.carried(route.staying) + flow_.carried(route.arriving));
    const auto sit = [&](std::size_t worker, auto acceptable) {
      for (std::size_t s = 0; s < seats_.size() && needed_[worker] > 0; ++s) {
        if (won[s] == 0 || !acceptable(s) || std::ranges::count(seats_[s].workers, worker) > 0) continue;
        seats_[s].workers.push_back(worker);
        --won[s];
        --needed_[worker];
      }
    };
    for (const std::size_t worker : workers)
      sit(worker, [&](std::size_t s) { return seats_[s].touches(demands_[worker].previous); });
    // Those who want whole cores choose first. Then the emptiest seats fill, so a card's instances sit apart.
    for (const std::size_t worker : workers) {
      if (demands_[worker].request.whole_core)
        sit(worker, [&](std::size_t s) { return won[s] + seats_[s].users() == 1; });
    }
    for (int crowding = 0; crowding <= units_ && std::ranges::count(won, 0) < std::ssize(won); ++crowding) {
      for (const std::size_t worker : workers)
        sit(worker, [&](std::size_t s) { return std::ssize(seats_[s].workers) <= crowding; });
    }
  }

  std::vector<Placement> placements() {
    const bool overloaded =
        std::ranges::any_of(seats_, [](const Seat& s) { return s.users() > std::ssize(s.core.threads); });
    std::vector<Placement> all(demands_.size());
    for (const Seat& seat : seats_) give_threads(seat, overloaded, all);
    for (std::size_t worker = 0; worker < all.size(); ++worker) {
      const Demand& demand = demands_[worker];
      Placement& placement = all[worker];
      if (!is_automatic(demand)) {
        placement = {demand.request.cpus.value_or(all_cpus_),
                     demand.request.cpus ? "as listed in `cpus`" : "not pinned"};
        continue;
      }
      placement.why = !placement.shares_core ? "a core of its own"
                      : overloaded           ? "a shared core, since there are more workers than threads"
                                             : "a thread of a shared core, since the cores have run out";
      if (!std::ranges::includes(demand.near, placement.cpus)) {
        placement.why += ", away from its card";
      } else if (!std::ranges::includes(demand.near, all_cpus_)) {
        placement.why += ", near its card";
      }
    }
    return all;
  }

  void give_threads(const Seat& seat, bool overloaded, std::vector<Placement>& all) const {
    std::vector<int> free(seat.core.threads.begin() + seat.fixed_users, seat.core.threads.end());
    std::vector<std::size_t> newcomers;
    for (const std::size_t worker : seat.workers) {
      const Demand& demand = demands_[worker];
      all[worker].shares_core |= seat.users() > 1;
      const auto held = std::ranges::find_if(free, [&](int cpu) { return demand.previous.contains(cpu); });
      if (overloaded || demand.request.whole_core) {
        all[worker].cpus.insert(seat.core.threads.begin(), seat.core.threads.end());
      } else if (held != free.end()) {
        all[worker].cpus.insert(*held);
        free.erase(held);
      } else {
        newcomers.push_back(worker);
      }
    }
    for (std::size_t i = 0; i < newcomers.size(); ++i) all[newcomers[i]].cpus.insert(free[i]);
  }

  const std::vector<Demand>& demands_;
  std::vector<Seat> seats_;
  CpuSet all_cpus_;
  /// A worker that needs several cores is a group by itself, so that it can win each seat only once.
  std::map<std::pair<CpuSet, std::size_t>, std::vector<std::size_t>> groups_;
  std::map<std::size_t, int> needed_;
  int units_ = 0;
  Flow flow_;
};

}  // namespace

std::vector<Placement> place(const std::vector<Demand>& demands, const Topology& topology, const CpuSet& reserved) {
  return Placer(demands, topology, reserved).run();
}

}  // namespace gpusup::plan
