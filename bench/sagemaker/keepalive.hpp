#pragma once

#include <optional>
#include <string>

#include "bench/sagemaker/ssh_server.hpp"
#include "harness/bootstrap/stream.hpp"

namespace ncclbench::sagemaker {

/// The connection between the first host and another, which stays open for as long as the job. The kernel
/// tests it each second, so a cut network shows however busy or idle the hosts are.
class KeepaliveConnection {
 public:
  /// `own` is this host's name, and `silence` is how long the peer's host may not answer.
  KeepaliveConnection(bootstrap::Stream stream, std::string own, SshIdentity peer, Seconds silence);

  const SshIdentity& peer() const { return peer_; }

  /// A loss shows in `listen`.
  void tell(const std::string& message);

  /// Nothing where the peer has said nothing in this time. Throws JobError where it is lost.
  std::optional<std::string> listen(Seconds timeout);

  /// Waits until the peer has hung up or is lost, so that the last message is not lost with this container.
  void await_end(Clock::time_point deadline);

 private:
  bootstrap::Stream stream_;
  std::string own_;
  SshIdentity peer_;
  Seconds silence_;
};

}  // namespace ncclbench::sagemaker
