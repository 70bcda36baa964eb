#include "harness/bootstrap/stream.hpp"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

namespace ncclbench::bootstrap {
namespace {

// The mark is an odd keep-alive count. It has no effect, since keep-alive is off, and accepted sockets
// inherit it.
constexpr int own_socket_mark = 113;

bool should_retry() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

bool set_socket_option(int fd, int level, int option, int value) {
  return ::setsockopt(fd, level, option, &value, sizeof value) == 0;
}

os::UniqueFd make_own_socket(int family) {
  os::UniqueFd socket(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (socket) {
    set_socket_option(socket.get(), IPPROTO_TCP, TCP_KEEPCNT, own_socket_mark);
    set_socket_option(socket.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  }
  return socket;
}

bool is_own_socket(int fd) {
  int mark = 0;
  socklen_t size = sizeof mark;
  return ::getsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &mark, &size) == 0 && mark == own_socket_mark;
}

int Stream::await(int events, Seconds timeout) const {
  pollfd watched{fd(), static_cast<short>(events), 0};
  const int milliseconds =
      timeout > std::chrono::hours(24) ? -1 : static_cast<int>(timeout.count() * 1000) + 1;
  while (::poll(&watched, 1, milliseconds) < 0 && errno == EINTR) {
  }
  return watched.revents;
}

bool Stream::write(std::string_view bytes, Seconds timeout) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && !(should_retry() && await(POLLOUT, timeout) != 0)) return false;
    if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

bool Stream::read(std::string& into, std::size_t size, Seconds timeout) {
  for (std::size_t have = 0; have < size;) {
    into.resize(
        std::min<std::size_t>(size, have + MiB));  // grows as bytes arrive, whatever size was announced
    const ssize_t got = ::recv(fd(), into.data() + have, into.size() - have, 0);
    if (got == 0 || (got < 0 && !(should_retry() && await(POLLIN, timeout) != 0))) return false;
    if (got > 0) have += static_cast<std::size_t>(got);
  }
  return true;
}

bool Stream::send(Request request, std::string_view payload, Seconds timeout) {
  if (payload.size() > largest_payload)
    throw std::length_error("a message between the ranks exceeds 256 MiB");
  const std::uint32_t size = htonl(static_cast<std::uint32_t>(payload.size()));
  std::string frame(1, static_cast<char>(request));
  frame.append(reinterpret_cast<const char*>(&size), sizeof size).append(payload);
  return write(frame, timeout);
}

std::optional<Frame> Stream::receive(Seconds timeout) {
  std::uint32_t size = 0;
  std::string header;
  if (!read(header, 1 + sizeof size, timeout)) return std::nullopt;
  std::memcpy(&size, &header[1], sizeof size);
  Frame frame{static_cast<Request>(header[0])};
  if (ntohl(size) > largest_payload || !read(frame.payload, ntohl(size), timeout)) return std::nullopt;
  return frame;
}

std::optional<std::string> Stream::round_trip(Request request, std::string_view payload, Seconds timeout) {
  if (!send(request, payload, timeout)) return std::nullopt;
  std::optional<Frame> answer = receive(timeout);
  if (!answer || answer->request != Request::reply) return std::nullopt;
  return std::move(answer->payload);
}

}  // namespace ncclbench::bootstrap
