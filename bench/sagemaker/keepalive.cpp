#include "bench/sagemaker/keepalive.hpp"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include "bench/sagemaker/job_errors.hpp"

namespace ncclbench::sagemaker {

KeepaliveConnection::KeepaliveConnection(bootstrap::Stream stream, std::string own, SshIdentity peer,
                                         Seconds silence)
    : stream_(std::move(stream)), own_(std::move(own)), peer_(std::move(peer)), silence_(silence) {
  const int socket = stream_.fd();
  bootstrap::set_socket_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 1);
  bootstrap::set_socket_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 1);
  bootstrap::set_socket_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT,
                               static_cast<int>(silence.count() * 1000));
  bootstrap::set_socket_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

void KeepaliveConnection::tell(const std::string& message) {
  stream_.send(bootstrap::Request::post, message, silence_);
}

std::optional<std::string> KeepaliveConnection::listen(Seconds timeout) {
  if (stream_.await(POLLIN, timeout) == 0) return std::nullopt;
  int error = 0;
  socklen_t size = sizeof error;
  ::getsockopt(stream_.fd(), SOL_SOCKET, SO_ERROR, &error, &size);
  if (std::optional<bootstrap::Frame> frame = stream_.receive(silence_)) return std::move(frame->payload);
  const bool closed = error == 0 || error == ECONNRESET || error == EPIPE;
  throw JobError(closed ? host_gone(peer_.name) : host_silent(peer_.name, own_, silence_));
}

void KeepaliveConnection::await_end(Clock::time_point deadline) {
  stream_.await(POLLRDHUP, std::max<Seconds>(deadline - Clock::now(), Seconds(0)));
}

}  // namespace ncclbench::sagemaker
