#pragma once

#include <string>
#include <vector>

#include "harness/control/credentials.hpp"
#include "harness/control/dial.hpp"
#include "results/model/host.hpp"

namespace ncclbench {

/// Where a process listens.
struct Listing {
  std::string stack;  // equal for processes that share a loopback interface
  std::uint16_t port = 0;
  std::vector<std::string> addresses;
  std::vector<std::string> routable;  // those that make sense from another subnet
};

Listing listing_of(const std::vector<Interface>& interfaces, std::string stack, std::uint16_t port);

/// How to call any process of the job, without MPI and on whichever network works. Any thread may use it.
struct Directory {
  Credentials credentials;
  int self = 0;
  std::vector<Listing> listings;
  std::vector<std::string> own_subnets;

  int size() const { return static_cast<int>(listings.size()); }

  /// Over the first network that answers.
  Dialed call(int process, Seconds timeout) const;

  Dialed call(int process, std::span<const Attempt> attempts, Seconds timeout) const;
};

}  // namespace ncclbench
