#pragma once

#include <cstdint>
#include <map>

#include "results/model/process.hpp"

namespace ncclbench::inspect {

struct TcpSocket {
  bool listens = false;
  int local_port = 0;
  int peer_port = 0;
  Connection connection;  // with its totals since it was opened, and without its interface
  double idle_s = 0;      // since it last received data, or sent data that was acknowledged
};

using TcpSockets = std::map<std::uint64_t, TcpSocket>;  // by inode

/// The TCP sockets of this thread's network namespace, whoever owns them. It needs no privileges.
TcpSockets list_tcp_sockets();

}  // namespace ncclbench::inspect
