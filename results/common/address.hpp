#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ncclbench {

/// An IPv4 or IPv6 address.
struct IpAddress {
  bool is_ipv6 = false;
  std::array<std::uint8_t, 16> bytes{};

  /// A scope such as "%eth0" is dropped, and an IPv4 address in IPv6 form becomes IPv4.
  static std::optional<IpAddress> parse(std::string_view text);

  std::string text() const;
  bool is_loopback() const;
  bool is_link_local() const;
  bool operator==(const IpAddress&) const = default;
};

/// "10.0.1.0/24" for 10.0.1.7 and 24. Empty for what is no address.
std::string subnet_of(std::string_view address, int prefix_length);

/// Whether the address lies in a subnet such as "10.0.0.0/8".
bool in_subnet(std::string_view address, std::string_view subnet);

}  // namespace ncclbench
