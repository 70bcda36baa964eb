#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "harness/os/unique_fd.hpp"
#include "results/common/units.hpp"

namespace ncclbench::bootstrap {

/// A TCP port of the tool's own, for IPv4 and, where the host has it, IPv6.
class Listener {
 public:
  struct Caller {
    os::UniqueFd socket;
    std::string address;
  };

  /// Port 0 is any. Throws where it cannot listen.
  Listener(std::uint16_t port, bool loopback_only);

  int fd() const { return socket_.get(); }
  std::uint16_t port() const { return port_; }

  std::optional<Caller> accept(Seconds timeout) const;

 private:
  os::UniqueFd socket_;
  std::uint16_t port_ = 0;
};

}  // namespace ncclbench::bootstrap
