#pragma once

#include <string>
#include <vector>

#include "harness/bootstrap/connect.hpp"
#include "harness/bootstrap/credentials.hpp"
#include "results/model/host.hpp"

namespace ncclbench::bootstrap {

/// Where a process listens.
struct PeerAddress {
  std::string stack;  // equal for processes that share a loopback interface
  std::uint16_t port = 0;
  std::vector<std::string> addresses;
  std::vector<std::string> routable;  // those that make sense from another subnet
};

PeerAddress peer_address_of(const std::vector<Interface>& interfaces, std::string stack, std::uint16_t port);

/// How to connect to any process of the job, without MPI and on whichever network works. Any thread may use
/// it.
struct AddressBook {
  Credentials credentials;
  int self = 0;
  std::vector<PeerAddress> peers;
  std::vector<std::string> own_subnets;

  int size() const { return static_cast<int>(peers.size()); }

  /// Over the first network that answers.
  ConnectResult connect(int process, Seconds timeout) const;

  ConnectResult connect(int process, std::span<const Attempt> attempts, Seconds timeout) const;
};

}  // namespace ncclbench::bootstrap
