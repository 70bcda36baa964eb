#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tests/stand_in/socket.hpp"

namespace stand_in {

/// The layout of ncclUniqueId.
struct UniqueId {
  std::uint64_t secret;
  Address root;
  std::array<char, 120 - sizeof(Address)> unused;
};
static_assert(sizeof(UniqueId) == 128);

/// Starts the thread at which the ranks of one communicator meet.
UniqueId start_root();

/// What a rank tells the others of itself.
struct RankInfo {
  std::uint64_t secret;
  int rank;
  int rank_count;
  Address address;
  std::array<char, 64> host;
};

struct Outgoing {
  int peer;
  std::span<const std::byte> bytes;
};

struct Incoming {
  int peer;
  std::span<std::byte> bytes;
};

/// A TCP connection from one rank to each of the others.
class Mesh {
 public:
  Mesh() = default;
  Mesh(const UniqueId& id, int rank, int rank_count, const Nic& nic);

  /// Moves all the messages at once, keeping the order of those for one peer.
  void exchange(std::vector<Outgoing> sends, std::vector<Incoming> receives) const;

  /// Makes every exchange with this rank fail, here and on the peers.
  void shut_down() const;

  int host_count() const;

 private:
  template <class Message, class Transfer>
  void advance(std::vector<Message>& messages, Transfer transfer) const;

  std::vector<RankInfo> members_;
  std::vector<Socket> sockets_;
};

}  // namespace stand_in
