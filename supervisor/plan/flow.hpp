#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace gpusup::plan {

/// A network that carries units from a source to a sink at the least total cost.
class Flow {
 public:
  /// Compared in order, so that any amount of a later part weighs less than one unit of an earlier part.
  using Cost = std::array<int, 8>;

  std::size_t add_node();
  /// Returns a handle for carried().
  std::size_t add_edge(std::size_t from, std::size_t to, int capacity, const Cost& cost = {});

  /// Sends as much as fits.
  void solve(std::size_t source, std::size_t sink);
  [[nodiscard]] int carried(std::size_t edge) const { return edges_[edge ^ 1U].capacity; }

 private:
  /// Edge n ^ 1 is the reverse of edge n, along which flow can be taken back.
  struct Edge {
    std::size_t to;
    int capacity;
    Cost cost;
  };

  void find_distances(std::size_t source);
  bool send_one(std::size_t node, std::size_t sink, std::vector<bool>& visited);

  std::vector<Edge> edges_;
  std::vector<std::vector<std::size_t>> leaving_;
  std::vector<Cost> distance_;
};

}  // namespace gpusup::plan
