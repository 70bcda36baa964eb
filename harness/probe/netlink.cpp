#include "harness/probe/netlink.hpp"

#include <linux/netlink.h>
#include <sys/socket.h>

#include <algorithm>

#include "harness/descriptor.hpp"

namespace ncclbench::netlink {
namespace {

std::size_t padded(std::size_t size) { return (size + 3) / 4 * 4; }

std::string next_datagram(const Descriptor& socket) {
  const auto size = TEMP_FAILURE_RETRY(::recv(socket.get(), nullptr, 0, MSG_PEEK | MSG_TRUNC));
  std::string datagram(static_cast<std::size_t>(std::max(size, 0L)), '\0');
  if (size > 0 && TEMP_FAILURE_RETRY(::recv(socket.get(), datagram.data(), datagram.size(), 0)) != size)
    return "";
  return datagram;
}

struct Answers {
  std::vector<std::string> bodies;
  bool consistent = true;
};

Answers receive_answers(const Descriptor& socket) {
  Answers answers;
  for (std::string datagram; !(datagram = next_datagram(socket)).empty();) {
    for (std::string_view rest = datagram; !rest.empty();) {
      const auto header = value_in<nlmsghdr>(rest);
      if ((header.nlmsg_flags & NLM_F_DUMP_INTR) != 0) answers.consistent = false;
      if (header.nlmsg_type < NLMSG_MIN_TYPE || header.nlmsg_len < sizeof header) return answers;
      answers.bodies.emplace_back(rest.substr(sizeof header, header.nlmsg_len - sizeof header));
      if ((header.nlmsg_flags & NLM_F_MULTI) == 0) return answers;
      rest.remove_prefix(std::min(padded(header.nlmsg_len), rest.size()));
    }
  }
  return answers;
}

}  // namespace

std::vector<std::string> ask(std::uint16_t type, std::uint16_t flags, std::string_view body) {
  const nlmsghdr header{.nlmsg_len = static_cast<std::uint32_t>(sizeof(nlmsghdr) + body.size()),
                        .nlmsg_type = type,
                        .nlmsg_flags = static_cast<std::uint16_t>(NLM_F_REQUEST | flags)};
  const std::string request = bytes_of(header).append(body);
  // A list is inconsistent if an interface came or went while it was sent, as they do where containers run.
  for (int tries_left = 3;; --tries_left) {
    const Descriptor socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
    if (!socket || ::send(socket.get(), request.data(), request.size(), 0) < 0) return {};
    Answers answers = receive_answers(socket);
    if (answers.consistent || tries_left == 0) return std::move(answers.bodies);
  }
}

std::string attribute(std::uint16_t type, std::string_view value) {
  const nlattr header{static_cast<std::uint16_t>(sizeof(nlattr) + value.size()), type};
  std::string bytes = bytes_of(header).append(value);
  bytes.resize(padded(bytes.size()));
  return bytes;
}

Attributes attributes_in(std::string_view bytes) {
  Attributes attributes;
  while (bytes.size() >= sizeof(nlattr)) {
    const auto header = value_in<nlattr>(bytes);
    if (header.nla_len < sizeof header) break;
    attributes[header.nla_type & NLA_TYPE_MASK] = bytes.substr(sizeof header, header.nla_len - sizeof header);
    bytes.remove_prefix(std::min(padded(header.nla_len), bytes.size()));
  }
  return attributes;
}

}  // namespace ncclbench::netlink
