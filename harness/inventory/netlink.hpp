#pragma once

// Requests to the kernel's netlink. They need no privileges, and unlike /sys the answers always
// describe this process's own network namespace.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ncclbench::inventory::netlink {

using Attributes = std::map<int, std::string_view>;

/// Sends one request, and returns the body of each answer. An error, such as "no route", gives none.
/// Protocol 0 is that of routes and interfaces.
std::vector<std::string> request(std::uint16_t type, std::uint16_t flags, std::string_view fixed_part,
                                 const std::map<std::uint16_t, std::string>& attributes = {},
                                 int protocol = 0);

Attributes attributes_in(std::string_view bytes);

template <class Value>
std::string bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// The value that the bytes start with; zero where they are missing.
template <class Value>
Value value_in(std::string_view bytes) {
  Value value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

inline std::string text_in(std::string_view bytes) { return std::string(bytes.substr(0, bytes.find('\0'))); }

/// The attributes that follow a message's fixed part.
template <class Fixed>
Attributes attributes_after(std::string_view body) {
  return body.size() < sizeof(Fixed) ? Attributes{} : attributes_in(body.substr(sizeof(Fixed)));
}

}  // namespace ncclbench::inventory::netlink
