#include "tests/stand_in/mesh.hpp"

#include <poll.h>

#include <map>
#include <random>
#include <set>
#include <thread>

#include "tests/stand_in/log.hpp"
#include "tests/stand_in/result.hpp"
#include "tests/stand_in/switches.hpp"

namespace stand_in {
namespace {

enum class Verdict { welcome, counts_differ, rank_taken };

/// Waits for every rank, and tells each of them about the others.
void serve_as_root(const Socket& listener, std::uint64_t secret) {
  std::vector<Socket> callers;
  std::map<int, RankInfo> members;
  Verdict verdict = Verdict::welcome;
  for (int expected = 1; verdict == Verdict::welcome && std::ssize(members) < expected;) {
    Socket caller = listener.accept();
    const auto member = caller.read_value<RankInfo>();
    if (member.secret != secret) continue;
    if (members.empty()) expected = member.rank_count;
    if (member.rank_count != expected) verdict = Verdict::counts_differ;
    if (!members.emplace(member.rank, member).second) verdict = Verdict::rank_taken;
    callers.push_back(std::move(caller));
  }
  for (const Socket& caller : callers) {
    caller.write_value(verdict);
    if (verdict != Verdict::welcome) continue;
    for (const auto& [rank, member] : members) caller.write_value(member);
  }
}

std::vector<RankInfo> check_in(const UniqueId& id, const RankInfo& self) {
  const Socket root = Socket::connect_to(id.root);
  root.write_value(self);
  const auto verdict = root.read_value<Verdict>();
  require(verdict != Verdict::counts_differ, Result::invalid_usage,
          "Bootstrap Root : mismatch in rank count from procs");
  require(verdict != Verdict::rank_taken, Result::invalid_usage,
          "Bootstrap Root : a rank has already checked in");
  std::vector<RankInfo> members(static_cast<std::size_t>(self.rank_count));
  root.read(std::as_writable_bytes(std::span(members)));
  return members;
}

}  // namespace

UniqueId start_root() {
  const Nic nic = choose_nic();
  log_info(text("Bootstrap: Using ", nic.name, ':', describe(nic.address)));
  Socket listener = Socket::listen_on(nic.address);
  std::random_device random;
  const UniqueId id{.secret = std::uint64_t{random()} << 32 | random() | 1, .root = listener.local_address()};
  std::thread([listener = std::move(listener), secret = id.secret] {
    try {
      serve_as_root(listener, secret);
    } catch (const Failure&) {
      return;  // The ranks see their connections close, and report that.
    }
  }).detach();
  return id;
}

Mesh::Mesh(const UniqueId& id, int rank, int rank_count, const Nic& nic) {
  const Socket listener = Socket::listen_on(nic.address);
  RankInfo self{id.secret, rank, rank_count, listener.local_address()};
  host_name().copy(self.host.data(), self.host.size() - 1);
  members_ = check_in(id, self);

  sockets_.resize(members_.size());
  for (const RankInfo& lower : std::span(members_).first(static_cast<std::size_t>(rank))) {
    Socket& socket = sockets_[static_cast<std::size_t>(lower.rank)];
    socket = Socket::connect_to(lower.address);
    socket.write_value(self);
  }
  for (int awaited = rank_count - 1 - rank; awaited > 0;) {
    Socket socket = listener.accept();
    const auto higher = socket.read_value<RankInfo>();
    if (higher.secret != id.secret) continue;
    sockets_.at(static_cast<std::size_t>(higher.rank)) = std::move(socket);
    --awaited;
  }
}

/// Moves what can be moved without waiting, and drops the messages that are complete.
template <class Message, class Transfer>
void Mesh::advance(std::vector<Message>& messages, Transfer transfer) const {
  std::set<int> busy;
  for (auto& [peer, bytes] : messages) {
    if (bytes.empty() || busy.contains(peer)) continue;
    const auto index = static_cast<std::size_t>(peer);
    const ssize_t moved =
        transfer(sockets_[index].fd(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (moved > 0) {
      bytes = bytes.subspan(static_cast<std::size_t>(moved));
    } else if (moved == 0 || errno != EAGAIN) {
      throw Failure(Result::remote_error, "socketProgress: Connection closed by remote peer ",
                    members_[index].host.data(), '<', ntohs(members_[index].address.v4.sin_port), '>');
    }
    if (!bytes.empty()) busy.insert(peer);
  }
  std::erase_if(messages, [](const Message& message) { return message.bytes.empty(); });
}

void Mesh::exchange(std::vector<Outgoing> sends, std::vector<Incoming> receives) const {
  for (;;) {
    advance(sends, ::send);
    advance(receives, ::recv);
    std::vector<pollfd> waits;
    const auto wait_for = [&](int peer, short event) {
      waits.push_back({sockets_[static_cast<std::size_t>(peer)].fd(), event});
    };
    for (const Outgoing& message : sends) wait_for(message.peer, POLLOUT);
    for (const Incoming& message : receives) wait_for(message.peer, POLLIN);
    if (waits.empty()) return;
    ::poll(waits.data(), waits.size(), -1);
  }
}

void Mesh::shut_down() const {
  for (const Socket& socket : sockets_) socket.shut_down();
}

int Mesh::host_count() const {
  std::set<std::string> hosts;
  for (const RankInfo& member : members_) hosts.insert(member.host.data());
  return static_cast<int>(hosts.size());
}

}  // namespace stand_in
