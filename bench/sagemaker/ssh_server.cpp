#include "bench/sagemaker/ssh_server.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "harness/launcher/mpiexec.hpp"
#include "harness/os/process_tree.hpp"
#include "results/common/parallel.hpp"
#include "results/common/text.hpp"

namespace ncclbench::sagemaker {
namespace {

constexpr Seconds time_for_entry{150};  // beyond its own limit

std::string find_entry() {
  const std::string name = "ncclbench-entry";
  std::string path = os::find_program(std::filesystem::path(os::own_program()).replace_filename(name));
  if (path.empty()) path = os::find_program(name);
  if (path.empty()) throw InputError("several hosts need " + name + ", beside this program or on PATH");
  return path;
}

}  // namespace

std::optional<SshIdentity> SshIdentity::parse(const std::string& text) {
  static const RE2 form(R"(([!-~]+) ([!-~]+) (\d{1,5}(?: [[:alnum:]+/=]{1,200}){2})\n?)");
  SshIdentity identity;
  if (!RE2::FullMatch(text, form, &identity.name, &identity.address, &identity.port_and_keys))
    return std::nullopt;
  return identity;
}

std::string SshIdentity::text() const { return fmt::format("{} {} {}\n", name, address, port_and_keys); }

SshServer::SshServer(std::filesystem::path dir, const std::string& host) : dir_(std::move(dir)) {
  // It outlasts a signal, since the ranks have a report to finish.
  const os::ChildOptions options{.limit = Seconds::max(), .after_signal = Seconds::max(), .unwanted = [this] {
                                   return unwanted_.load();
                                 }};
  sshd_ = std::async(std::launch::async, os::run_child, entry({"worker"}), options);
  try {
    identity_ = await_identity();
    identity_.name = host;  // the container's own name is not the listed one
  } catch (...) {
    unwanted_ = true;
    throw;
  }
}

SshIdentity SshServer::await_identity() {
  const auto has_ended = [this] { return is_ready(sshd_); };
  // The receiver of an identity records the address that it sees.
  const os::ChildResult answer =
      os::run_child(entry({"card", "unknown"}), {.limit = time_for_entry, .unwanted = has_ended});
  if (const std::optional<SshIdentity> identity = SshIdentity::parse(answer.out)) return *identity;
  throw std::runtime_error("sshd does not start: " + (has_ended() ? sshd_.get() : answer).reason());
}

void SshServer::trust(const std::vector<SshIdentity>& identities) const {
  os::ChildOptions options{.limit = time_for_entry};
  for (const SshIdentity& identity : identities) options.input += identity.text();
  const os::ChildResult result = os::run_child(entry({"trust"}), options);
  if (!result.succeeded()) throw std::runtime_error("cannot store the hosts' keys: " + result.reason());
}

Argv SshServer::entry(const Argv& arguments) const {
  return Argv{"env", "NCCLBENCH_STATE=" + dir_.string(), find_entry()} + arguments;
}

}  // namespace ncclbench::sagemaker
