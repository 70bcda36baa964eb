#include "harness/os/resolver.hpp"

#include <netdb.h>

#include <array>
#include <memory>

#include "results/common/parallel.hpp"

namespace ncclbench::os {

Resolution resolve_name(const std::string& name) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(name.c_str(), nullptr, &wanted, &found); error != 0)
    return {.failure = ::gai_strerror(error)};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  Resolution resolution;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> address{};
    ::getnameinfo(entry->ai_addr, entry->ai_addrlen, address.data(), address.size(), nullptr, 0,
                  NI_NUMERICHOST);
    resolution.addresses.emplace_back(address.data());
  }
  return resolution;
}

Resolution resolve_name(const std::string& name, Seconds timeout) {
  // The resolver has no time limit, so a slow look-up is left behind with its own copies.
  const auto answer = std::make_shared<Resolution>();
  const bool in_time = finishes_within(timeout, [answer, name] { *answer = resolve_name(name); });
  return in_time ? *answer : Resolution{.failure = "no name server answers"};
}

std::string canonical_name(const std::string& name) {
  const addrinfo wanted{.ai_flags = AI_CANONNAME};
  addrinfo* found = nullptr;
  if (::getaddrinfo(name.c_str(), nullptr, &wanted, &found) != 0) return name;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  return found->ai_canonname != nullptr ? found->ai_canonname : name;
}

}  // namespace ncclbench::os
