#pragma once

#include <atomic>
#include <filesystem>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "harness/os/subprocess.hpp"

namespace ncclbench::sagemaker {

/// What a host tells another so that they can log in. It holds nothing secret.
struct SshIdentity {
  std::string name;
  std::string address;
  std::string port_and_keys;

  /// Nothing for text that is not exactly one identity.
  static std::optional<SshIdentity> parse(const std::string& text);
  std::string text() const;
};

/// An sshd with new keys that lets in nobody yet. It is ncclbench-entry's `worker`.
class SshServer {
 public:
  /// The keys are kept in the directory. Throws where sshd does not start.
  SshServer(std::filesystem::path dir, const std::string& host);
  SshServer(const SshServer&) = delete;
  ~SshServer() { unwanted_ = true; }

  const SshIdentity& identity() const { return identity_; }

  /// Lets these hosts in and no others, and writes `client_config` for reaching them.
  void trust(const std::vector<SshIdentity>& identities) const;
  std::filesystem::path client_config() const { return dir_ / "ssh_config"; }

 private:
  Argv entry(const Argv& arguments) const;
  SshIdentity await_identity();

  std::filesystem::path dir_;
  SshIdentity identity_;
  std::atomic<bool> unwanted_ = false;
  std::future<os::ChildResult> sshd_;  // waits for it when destroyed
};

}  // namespace ncclbench::sagemaker
