#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/model/process.hpp"

namespace ncclbench::monitor {

/// The counters of a connected or connecting TCP socket. `interface` is left empty.
std::optional<Connection> inspect_socket(int fd);

/// Adds up the counters. The round-trip time is weighted by the bytes sent.
void add_to(Connection& sum, const Connection& more);

/// The TCP traffic of this process's libraries since construction. It needs no privileges and cannot see
/// other jobs' traffic. The tool's own sockets and the launcher's are left out.
class TcpCounters {
 public:
  TcpCounters();

  /// Looks at the sockets again. Returns the most bytes that one of them has received, or had acknowledged,
  /// since the last look.
  std::uint64_t update();

  /// Sums by interface, addresses and state. Sockets that have closed count as they were last seen.
  std::vector<Connection> connections() const;

 private:
  struct Entry {
    Connection start;
    Connection latest;
    bool ignored = false;
  };

  std::map<std::string, Entry> entries_;  // by the kernel's name for the socket
};

}  // namespace ncclbench::monitor
