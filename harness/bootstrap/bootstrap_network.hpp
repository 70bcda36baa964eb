#pragma once

#include <functional>
#include <memory>

#include "harness/bootstrap/address_book.hpp"
#include "harness/bootstrap/server.hpp"
#include "harness/bootstrap/socket_transport.hpp"

namespace ncclbench::bootstrap {

/// Gives every process every process's text, by some means that exists before the job's own sockets do.
using Rendezvous = std::function<std::vector<std::string>(const std::string& own)>;

/// The job's own sockets, which carry `BootstrapTransport`, the probes and the watchdogs' questions.
class BootstrapNetwork {
 public:
  /// Every process must call it. False on all of them if any cannot reach its neighbors, as behind a
  /// firewall.
  bool open(const Rendezvous& rendezvous, int self, RequestHandlers handlers);

  /// Stops answering.
  void close() { server_.reset(); }

  const AddressBook& address_book() const { return address_book_; }
  BootstrapTransport& transport() { return transport_; }

 private:
  AddressBook address_book_;
  SocketTransport transport_{address_book_};
  std::unique_ptr<Server> server_;  // last, since its threads use the others
};

/// 0, 1, ... up to `count` - 1.
std::vector<int> first_numbers(int count);

}  // namespace ncclbench::bootstrap
