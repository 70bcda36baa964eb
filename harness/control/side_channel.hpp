#pragma once

#include <functional>
#include <memory>

#include "harness/control/directory.hpp"
#include "harness/control/server.hpp"
#include "harness/control/socket_control.hpp"

namespace ncclbench {

/// Gives every process every process's text, by some means that exists before the job's own sockets do.
using Rendezvous = std::function<std::vector<std::string>(const std::string& own)>;

/// The job's own sockets, which carry `Control`, the probes and the watchdogs' questions.
class SideChannel {
 public:
  /// Every process must call it. False on all of them if any cannot reach its neighbours, as behind a
  /// firewall.
  bool open(const Rendezvous& rendezvous, int self, Services services);

  /// Stops answering.
  void close() { server_.reset(); }

  const Directory& directory() const { return directory_; }
  Control& control() { return control_; }

 private:
  Directory directory_;
  SocketControl control_{directory_};
  std::unique_ptr<Server> server_;  // last, since its threads use the others
};

/// 0, 1, ... up to `count` - 1.
std::vector<int> first_numbers(int count);

}  // namespace ncclbench
