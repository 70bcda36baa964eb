#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/model/report.hpp"

struct tcp_info;

namespace ncclbench::monitor {

/// The counters of a connected or connecting TCP socket. `interface` is left empty.
std::optional<Connection> inspect_socket(int fd);

/// The same from the kernel's figures, without the addresses.
Connection connection_from(const tcp_info& info, std::uint32_t unacknowledged_bytes);

/// The bytes that a socket has received, or had acknowledged.
std::uint64_t delivered(const Connection& socket);

/// The later one, with its counters less those of the earlier.
Connection growth_between(const Connection& earlier, Connection later);

/// Sums by interface, addresses and state. Beyond the 64 most troubled or busy, only by interface.
std::vector<Connection> summed_by_peer(const std::vector<Connection>& sockets);

/// Sums by interface.
std::vector<Traffic> traffic_of(const std::vector<Connection>& connections);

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
