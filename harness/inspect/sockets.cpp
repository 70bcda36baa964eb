#include "harness/inspect/sockets.hpp"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>

#include "harness/inventory/netlink.hpp"
#include "harness/monitor/tcp_counters.hpp"
#include "results/common/address.hpp"

namespace ncclbench::inspect {
namespace {

std::string diag_address(int family, const void* bytes) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(family, bytes, text.data(), text.size());
  const std::optional<IpAddress> address = IpAddress::parse(text.data());
  return address ? address->text() : "";
}

TcpSocket socket_from(const inet_diag_msg& message, const tcp_info& info) {
  constexpr int listening = 10;
  TcpSocket socket{.listens = message.idiag_state == listening,
                   .local_port = ntohs(message.id.idiag_sport),
                   .peer_port = ntohs(message.id.idiag_dport),
                   .connection = monitor::connection_from(info, message.idiag_wqueue)};
  socket.connection.local_address = diag_address(message.idiag_family, message.id.idiag_src);
  socket.connection.peer_address = diag_address(message.idiag_family, message.id.idiag_dst);
  // A peer that does not read makes the sender back off too, but its kernel still answers.
  const bool is_unanswered =
      (info.tcpi_retransmits > 1 && info.tcpi_last_ack_recv >= info.tcpi_last_data_sent) ||
      info.tcpi_probes > 1;
  socket.connection.backoff = is_unanswered ? std::max<int>(info.tcpi_backoff, 2) : 0;
  const std::uint32_t since_sending_ms =
      socket.connection.unacknowledged_bytes > 0 ? info.tcpi_last_ack_recv : info.tcpi_last_data_sent;
  socket.idle_s = std::min(info.tcpi_last_data_recv, since_sending_ms) / 1e3;
  if (socket.connection.state == "connecting" && info.tcpi_retransmits == 0)
    socket.connection.state = "closing";
  return socket;
}

}  // namespace

TcpSockets list_tcp_sockets() {
  namespace netlink = inventory::netlink;
  TcpSockets sockets;
  for (const int family : {AF_INET, AF_INET6}) {
    const inet_diag_req_v2 question{.sdiag_family = static_cast<std::uint8_t>(family),
                                    .sdiag_protocol = IPPROTO_TCP,
                                    .idiag_ext = 1U << (INET_DIAG_INFO - 1),
                                    .idiag_states = ~0U};
    for (const std::string& body : netlink::request(SOCK_DIAG_BY_FAMILY, NLM_F_DUMP,
                                                    netlink::bytes_of(question), {}, NETLINK_SOCK_DIAG)) {
      const auto message = netlink::value_in<inet_diag_msg>(body);
      const auto info =
          netlink::value_in<tcp_info>(netlink::attributes_after<inet_diag_msg>(body)[INET_DIAG_INFO]);
      if (message.idiag_inode != 0) sockets[message.idiag_inode] = socket_from(message, info);
    }
  }
  return sockets;
}

}  // namespace ncclbench::inspect
