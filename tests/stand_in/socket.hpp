#pragma once

#include <netinet/in.h>

#include <cstddef>
#include <span>
#include <string>
#include <utility>

namespace stand_in {

union Address {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;
};

/// "10.0.1.2<40123>", as NCCL writes an address.
std::string describe(const Address& address);

struct Nic {
  std::string name;
  Address address;
};

/// The first interface that NCCL_SOCKET_IFNAME admits, or loopback where that is not set.
Nic choose_nic();

/// A blocking TCP socket. Everything throws Failure.
class Socket {
 public:
  Socket() = default;
  Socket(Socket&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Socket& operator=(Socket&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Socket();

  static Socket listen_on(const Address& address);
  static Socket connect_to(const Address& address);
  Socket accept() const;

  int fd() const { return fd_; }
  Address local_address() const;

  /// Wakes whoever waits on either end.
  void shut_down() const;

  void write(std::span<const std::byte> bytes) const;
  void read(std::span<std::byte> bytes) const;

  template <class Value>
  void write_value(const Value& value) const {
    write(std::as_bytes(std::span(&value, 1)));
  }

  template <class Value>
  Value read_value() const {
    Value value{};
    read(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

 private:
  explicit Socket(int fd);

  int fd_ = -1;
};

}  // namespace stand_in
