#include "plan/flow.hpp"

#include <algorithm>
#include <deque>
#include <functional>
#include <limits>

namespace gpusup::plan {
namespace {

constexpr Flow::Cost unreachable{std::numeric_limits<int>::max()};

Flow::Cost operator+(Flow::Cost a, const Flow::Cost& b) {
  std::ranges::transform(a, b, a.begin(), std::plus());
  return a;
}

}  // namespace

std::size_t Flow::add_node() {
  leaving_.emplace_back();
  return leaving_.size() - 1;
}

std::size_t Flow::add_edge(std::size_t from, std::size_t to, int capacity, const Cost& cost) {
  Cost refund{};
  std::ranges::transform(cost, refund.begin(), std::negate());
  leaving_[from].push_back(edges_.size());
  edges_.push_back({to, capacity, cost});
  leaving_[to].push_back(edges_.size());
  edges_.push_back({from, 0, refund});
  return edges_.size() - 2;
}

// Sending each unit along a cheapest path keeps the whole flow cheapest. Most cores are alike, so one search for
// distances serves many units.
void Flow::solve(std::size_t source, std::size_t sink) {
  for (find_distances(source); distance_[sink] != unreachable; find_distances(source)) {
    std::vector<bool> visited;
    do {
      visited.assign(leaving_.size(), false);
    } while (send_one(source, sink, visited));
  }
}

void Flow::find_distances(std::size_t source) {
  distance_.assign(leaving_.size(), unreachable);
  distance_[source] = {};
  std::vector<bool> queued(leaving_.size());
  for (std::deque<std::size_t> queue{source}; !queue.empty(); queue.pop_front()) {
    const std::size_t node = queue.front();
    queued[node] = false;
    for (const std::size_t handle : leaving_[node]) {
      const Edge& edge = edges_[handle];
      if (edge.capacity == 0 || distance_[node] + edge.cost >= distance_[edge.to]) continue;
      distance_[edge.to] = distance_[node] + edge.cost;
      if (!queued[edge.to]) queue.push_back(edge.to);
      queued[edge.to] = true;
    }
  }
}

bool Flow::send_one(std::size_t node, std::size_t sink, std::vector<bool>& visited) {
  if (node == sink) return true;
  visited[node] = true;
  for (const std::size_t handle : leaving_[node]) {
    Edge& edge = edges_[handle];
    if (edge.capacity == 0 || visited[edge.to] || distance_[node] + edge.cost != distance_[edge.to]) continue;
    if (send_one(edge.to, sink, visited)) {
      --edge.capacity;
      ++edges_[handle ^ 1U].capacity;
      return true;
    }
  }
  return false;
}

}  // namespace gpusup::plan
