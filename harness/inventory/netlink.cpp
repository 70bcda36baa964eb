#include "harness/inventory/netlink.hpp"

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>

#include <memory>

namespace ncclbench::inventory::netlink {
namespace {

int keep_body(nl_msg* message, void* bodies) {
  const nlmsghdr* header = ::nlmsg_hdr(message);
  static_cast<std::vector<std::string>*>(bodies)->emplace_back(
      static_cast<const char*>(::nlmsg_data(header)), static_cast<std::size_t>(::nlmsg_datalen(header)));
  return NL_OK;
}

}  // namespace

std::vector<std::string> request(std::uint16_t type, std::uint16_t flags, std::string_view fixed_part,
                                 const std::map<std::uint16_t, std::string>& attributes, int protocol) {
  // A list is interrupted if an interface comes or goes while it is sent, as they do where containers run.
  for (int tries_left = 3;; --tries_left) {
    const std::unique_ptr<nl_msg, void (*)(nl_msg*)> message(::nlmsg_alloc_simple(type, flags), ::nlmsg_free);
    const std::unique_ptr<nl_sock, void (*)(nl_sock*)> socket(::nl_socket_alloc(), ::nl_socket_free);
    if (!message || !socket || ::nl_connect(socket.get(), protocol) < 0) return {};
    ::nlmsg_append(message.get(), std::string(fixed_part).data(), fixed_part.size(), NLMSG_ALIGNTO);
    for (const auto& [kind, value] : attributes)
      ::nla_put(message.get(), kind, static_cast<int>(value.size()), value.data());

    std::vector<std::string> bodies;
    ::nl_socket_disable_auto_ack(socket.get());
    ::nl_socket_modify_cb(socket.get(), NL_CB_VALID, NL_CB_CUSTOM, keep_body, &bodies);
    if (::nl_send_auto(socket.get(), message.get()) < 0) return {};
    if (::nl_recvmsgs_default(socket.get()) != -NLE_DUMP_INTR || tries_left == 0) return bodies;
  }
}

Attributes attributes_in(std::string_view bytes) {
  Attributes attributes;
  int remaining = static_cast<int>(bytes.size());
  for (const auto* attribute = reinterpret_cast<const nlattr*>(bytes.data());
       ::nla_ok(attribute, remaining) != 0; attribute = ::nla_next(attribute, &remaining)) {
    attributes[::nla_type(attribute)] = {static_cast<const char*>(::nla_data(attribute)),
                                         static_cast<std::size_t>(::nla_len(attribute))};
  }
  return attributes;
}

}  // namespace ncclbench::inventory::netlink
