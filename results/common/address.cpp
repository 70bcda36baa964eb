#include "results/common/address.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>

#include "results/common/text.hpp"

namespace ncclbench {

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  if (text.starts_with("::ffff:") && contains(text, ".")) text.remove_prefix(7);
  IpAddress address{.is_ipv6 = contains(text, ":")};
  const std::string plain(text.substr(0, text.find('%')));
  if (::inet_pton(address.is_ipv6 ? AF_INET6 : AF_INET, plain.c_str(), address.bytes.data()) != 1)
    return std::nullopt;
  return address;
}

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  return ::inet_ntop(is_ipv6 ? AF_INET6 : AF_INET, bytes.data(), buffer.data(), buffer.size());
}

bool IpAddress::is_loopback() const { return is_ipv6 ? *this == parse("::1") : bytes[0] == 127; }

bool IpAddress::is_link_local() const {
  return is_ipv6 ? bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80 : bytes[0] == 169 && bytes[1] == 254;
}

std::string subnet_of(std::string_view address, int prefix_length) {
  std::optional<IpAddress> network = IpAddress::parse(address);
  if (!network) return "";
  int bits_left = prefix_length;
  for (std::uint8_t& byte : network->bytes) {
    byte &= static_cast<std::uint8_t>(0xff00 >> std::clamp(bits_left, 0, 8));
    bits_left -= 8;
  }
  return fmt::format("{}/{}", network->text(), prefix_length);
}

bool in_subnet(std::string_view address, std::string_view subnet) {
  const auto slash = subnet.find('/');
  const std::optional<int> length = parse_number<int>(subnet.substr(slash + 1));
  if (slash == std::string_view::npos || !length || *length < 0) return false;
  const std::string own = subnet_of(address, *length);
  return !own.empty() && own == subnet_of(subnet.substr(0, slash), *length);
}

}  // namespace ncclbench
