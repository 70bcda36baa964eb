#include "tests/stand_in/socket.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <memory>
#include <system_error>

#include "tests/stand_in/result.hpp"
#include "tests/stand_in/switches.hpp"

namespace stand_in {
namespace {

void require_system(bool succeeded, const char* action) {
  if (!succeeded) throw Failure(Result::system_error, action, " : ", std::generic_category().message(errno));
}

bool admits(std::string list, const std::string& name) {
  const bool excluding = list.starts_with('^');
  list.erase(0, excluding ? 1 : 0);
  const bool exact = list.starts_with('=');
  std::istringstream items(list.substr(exact ? 1 : 0));
  for (std::string item; std::getline(items, item, ',');) {
    if (exact ? name == item : name.starts_with(item)) return !excluding;
  }
  return excluding;
}

}  // namespace

std::string describe(const Address& address) {
  std::array<char, NI_MAXHOST> host{};
  ::getnameinfo(&address.any, sizeof address, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  return text(host.data(), '<', ntohs(address.v4.sin_port), '>');
}

Nic choose_nic() {
  const std::string list = variable("NCCL_SOCKET_IFNAME");
  ifaddrs* first = nullptr;
  require_system(::getifaddrs(&first) == 0, "getifaddrs");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if ((family != AF_INET && family != AF_INET6) || (entry->ifa_flags & IFF_RUNNING) == 0) continue;
    if (!admits(list.empty() ? "=lo" : list, entry->ifa_name)) continue;
    Nic nic{.name = entry->ifa_name};
    std::memcpy(&nic.address, entry->ifa_addr,
                family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6));
    return nic;
  }
  throw Failure(Result::invalid_usage, "Bootstrap : no socket interface found");
}

Socket::Socket(int fd) : fd_(fd) {
  require_system(fd >= 0, "opening a socket");
  const int on = 1;
  ::setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Socket::~Socket() {
  if (fd_ >= 0) ::close(fd_);
}

Socket Socket::listen_on(const Address& address) {
  Socket socket(::socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  require_system(::bind(socket.fd_, &address.any, sizeof address) == 0, "bind");
  require_system(::listen(socket.fd_, SOMAXCONN) == 0, "listen");
  return socket;
}

Socket Socket::connect_to(const Address& address) {
  Socket socket(::socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const std::string action = text("socketStartConnect: Connect to ", describe(address), " failed");
  require_system(TEMP_FAILURE_RETRY(::connect(socket.fd_, &address.any, sizeof address)) == 0,
                 action.c_str());
  return socket;
}

Socket Socket::accept() const {
  return Socket(static_cast<int>(TEMP_FAILURE_RETRY(::accept4(fd_, nullptr, nullptr, SOCK_CLOEXEC))));
}

Address Socket::local_address() const {
  Address address{};
  socklen_t size = sizeof address;
  require_system(::getsockname(fd_, &address.any, &size) == 0, "getsockname");
  return address;
}

void Socket::shut_down() const { ::shutdown(fd_, SHUT_RDWR); }

void Socket::write(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const auto sent = TEMP_FAILURE_RETRY(::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    require(sent > 0, Result::remote_error, "socketProgress: Connection closed by remote peer");
    bytes = bytes.subspan(static_cast<std::size_t>(sent));
  }
}

void Socket::read(std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const auto received = TEMP_FAILURE_RETRY(::recv(fd_, bytes.data(), bytes.size(), 0));
    require(received > 0, Result::remote_error, "socketProgress: Connection closed by remote peer");
    bytes = bytes.subspan(static_cast<std::size_t>(received));
  }
}

}  // namespace stand_in
