#include "harness/inventory/netlink.hpp"

#include <libmnl/libmnl.h>

#include <cerrno>
#include <memory>

namespace ncclbench::inventory::netlink {
namespace {

constexpr std::size_t netlink_buffer_bytes = 64 << 10;

int keep_body(const nlmsghdr* message, void* bodies) {
  static_cast<std::vector<std::string>*>(bodies)->emplace_back(
      static_cast<const char*>(::mnl_nlmsg_get_payload(message)), ::mnl_nlmsg_get_payload_len(message));
  return (message->nlmsg_flags & NLM_F_MULTI) != 0 ? MNL_CB_OK : MNL_CB_STOP;
}

int keep_attribute(const nlattr* attribute, void* attributes) {
  (*static_cast<Attributes*>(attributes))[::mnl_attr_get_type(attribute)] = {
      static_cast<const char*>(::mnl_attr_get_payload(attribute)), ::mnl_attr_get_payload_len(attribute)};
  return MNL_CB_OK;
}

}  // namespace

std::vector<std::string> request(std::uint16_t type, std::uint16_t flags, std::string_view fixed_part,
                                 const std::map<std::uint16_t, std::string>& attributes) {
  std::vector<char> sent(netlink_buffer_bytes);
  nlmsghdr* message = ::mnl_nlmsg_put_header(sent.data());
  message->nlmsg_type = type;
  message->nlmsg_flags = static_cast<std::uint16_t>(NLM_F_REQUEST | flags);
  fixed_part.copy(static_cast<char*>(::mnl_nlmsg_put_extra_header(message, fixed_part.size())),
                  fixed_part.size());
  for (const auto& [kind, value] : attributes) ::mnl_attr_put(message, kind, value.size(), value.data());

  // A list is interrupted if an interface comes or goes while it is sent, as they do where containers run.
  std::vector<char> received(netlink_buffer_bytes);
  for (int tries_left = 3;; --tries_left) {
    const std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket(
        ::mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC), ::mnl_socket_close);
    if (!socket || ::mnl_socket_sendto(socket.get(), message, message->nlmsg_len) < 0) return {};
    std::vector<std::string> bodies;
    int result = MNL_CB_OK;
    while (result == MNL_CB_OK) {
      const ssize_t size = ::mnl_socket_recvfrom(socket.get(), received.data(), received.size());
      result = size > 0
                   ? ::mnl_cb_run(received.data(), static_cast<std::size_t>(size), 0, 0, keep_body, &bodies)
                   : MNL_CB_ERROR;
    }
    if (result == MNL_CB_STOP || errno != EINTR || tries_left == 0) return bodies;
  }
}

Attributes attributes_in(std::string_view bytes) {
  Attributes attributes;
  ::mnl_attr_parse_payload(bytes.data(), bytes.size(), keep_attribute, &attributes);
  return attributes;
}

}  // namespace ncclbench::inventory::netlink
