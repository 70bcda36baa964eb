#include "harness/inspect/ras_client.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <poll.h>
#include <re2/re2.h>
#include <sys/socket.h>

#include <fstream>

#include "harness/bootstrap/stream.hpp"
#include "results/common/error.hpp"
#include "results/common/messages.hpp"
#include "results/common/text.hpp"

namespace ncclbench::inspect {
namespace {

constexpr int default_ras_port = 28028;
constexpr Seconds ras_patience{
    12};  // it waits 5 s for a silent peer, and as long again for that peer's peers
constexpr std::size_t largest_ras_reply = 256 * MiB;

using Release = std::array<int, 3>;

/// The reply has the release too, but only after the query that may crash it. A wheel's library has none in
/// its name, and NCCL may be linked into PyTorch.
std::optional<Release> release_of_nccl(const RankProcess& process) {
  static const RE2 in_name(R"(\.so\.(\d+)\.(\d+)\.(\d+))");
  static const RE2 in_banner(R"(NCCL version (\d+)\.(\d+)\.(\d+))", RE2::Latin1);
  Release release{};
  if (RE2::PartialMatch(process.nccl_library, in_name, release.data(), &release[1], &release[2]))
    return release;
  constexpr std::streamoff overlap = 64;
  std::ifstream library(process.reach(process.nccl_library), std::ios::binary);
  for (std::string block(4 * MiB, '\0'); !process.nccl_library.empty() && library;
       library.seekg(-overlap, std::ios::cur)) {
    library.read(block.data(), std::ssize(block));
    const std::size_t at = block.find("NCCL version 2.");
    if (at != std::string::npos && at + overlap < block.size() &&
        RE2::PartialMatch(block.substr(at, overlap), in_banner, release.data(), &release[1], &release[2]))
      return release;
  }
  return std::nullopt;
}

os::UniqueFd connect_to_ras(const std::string& address, int port) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  os::UniqueFd socket = bootstrap::make_own_socket(found->ai_family);
  return ::connect(socket.get(), found->ai_addr, found->ai_addrlen) == 0 || errno == EINPROGRESS
             ? std::move(socket)
             : os::UniqueFd();
}

/// Sends a command, and returns one line of reply, or all that comes until RAS closes. Throws InputError.
std::string ask_ras(bootstrap::Stream& stream, const std::string& command, bool until_closed) {
  const auto end = Clock::now() + (until_closed ? ras_patience : Seconds(2));
  std::string reply;
  std::array<char, 64 * KiB> block{};
  for (bool is_open = stream.write(command + "\n", Seconds(2));
       is_open && reply.size() < largest_ras_reply;) {
    if (Clock::now() > end || stream.await(POLLIN, end - Clock::now()) == 0) break;
    const ssize_t count = ::recv(stream.fd(), block.data(), block.size(), 0);
    if (count > 0) reply.append(block.data(), static_cast<std::size_t>(count));
    if (until_closed ? count == 0 && !reply.empty() : reply.ends_with('\n')) return reply;
    is_open = count > 0;
  }
  throw InputError(fmt::format("it did not answer {}", command));
}

}  // namespace

RasClient::RasClient(const std::vector<RankProcess>& ranks, const TcpSockets& sockets,
                     std::vector<std::string>& notes)
    : notes_(notes) {
  const std::string chosen = value_of(ranks.front().settings, "NCCL_RAS_ADDR");
  const int port = parse_number<int>(chosen.substr(chosen.rfind(':') + 1)).value_or(default_ras_port);
  for (const auto& [inode, socket] : sockets) {
    if (!socket.listens || socket.local_port != port) continue;
    const auto holds_it = [own = inode](const RankProcess& process) { return process.sockets.contains(own); };
    if (std::ranges::none_of(ranks, holds_it)) {
      give_up(
          fmt::format("another job listens on its port {} too, and might answer. NCCL_RAS_ADDR gives a job a "
                      "port of its own",
                      port));
      return;
    }
    address_ = socket.connection.local_address;
    port_ = port;
  }
  if (port_ == 0) {
    give_up(fmt::format(
        "no rank listens on its port {}. It needs NCCL 2.24, and starts with the first communicator", port));
    return;
  }

  const std::optional<Release> release = release_of_nccl(ranks.front());
  release_ = release ? fmt::format("NCCL {}.{}.{}", (*release)[0], (*release)[1], (*release)[2])
                     : "this NCCL, whose release is unknown,";
  crashes_if_rank_is_missing_ = !release || (release >= Release{2, 26, 0} && release < Release{2, 29, 2});
  std::string warning;
  if (crashes_if_rank_is_missing_) {
    warning = fmt::format(
        "a RAS query can crash {} where a rank does not answer, or while a communicator is set up", release_);
  } else if (release >= Release{2, 26, 0} && release < Release{2, 30, 0}) {
    warning = fmt::format("a RAS query can crash {} while a communicator is set up", release_);
  }
  if (warning.empty()) return;
  print_message("warning: " + warning);
  notes_.push_back(warning);
}

void RasClient::give_up(const std::string& reason) {
  notes_.push_back("--ras: NCCL's RAS was not heard, so the ranks' call counts are unknown: " + reason);
  port_ = 0;
}

void RasClient::query(bool lacks_a_rank) {
  if (port_ == 0) return;
  if (lacks_a_rank && crashes_if_rank_is_missing_)
    return give_up("a rank is stopped or gone, so asking would risk that crash");
  try {
    bootstrap::Stream stream(connect_to_ras(address_, port_));
    if (!ask_ras(stream, "CLIENT PROTOCOL 2", false).starts_with("SERVER PROTOCOL"))
      throw InputError("another program listens on its port");
    // Releases before 2.28.7 answer with an error, and go on in text.
    const bool is_json = ask_ras(stream, "SET FORMAT json", false).starts_with("OK");
    readers::TextSource reply("RAS", ask_ras(stream, "VERBOSE STATUS", true));
    if (is_json) return reports_.read_json(reply);
    readers::LineSource lines(reply);
    while (const std::optional<readers::Line> line = lines.next()) reports_.read_line(*line, reply.name());
  } catch (const InputError& reason) {
    give_up(reason.what());
  }
}

}  // namespace ncclbench::inspect
