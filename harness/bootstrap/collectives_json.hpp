#pragma once

// Typed messages, for .cpp files only. They travel as CBOR, which keeps every bit of a double: all processes
// then draw the same conclusion from the same figures.

#include <iterator>

#include "harness/bootstrap/bootstrap_group.hpp"
#include "results/common/json_fields.hpp"

namespace ncclbench::bootstrap {

template <class Value>
std::string pack(const Value& value) {
  return to_cbor(Json(value));
}

template <class Value>
Value unpack(const std::string& bytes) {
  return from_cbor(bytes).get<Value>();
}

/// `merge(into, next)` is given the values in the members' order.
template <class Value, class Merge>
Value all_reduce(const BootstrapGroup& bootstrap_group, Value own, Merge merge) {
  if (bootstrap_group.processes().size() == 1) return own;
  return unpack<Value>(bootstrap_group.fold(pack(own), [&](const std::vector<std::string>& parts) {
    auto merged = unpack<Value>(parts[0]);
    for (std::size_t i = 1; i < parts.size(); ++i) merge(merged, unpack<Value>(parts[i]));
    return pack(merged);
  }));
}

/// Everybody's lists, one after the other.
template <class Value>
std::vector<Value> all_gather_v(const BootstrapGroup& bootstrap_group, std::vector<Value> own) {
  return all_reduce(bootstrap_group, std::move(own), [](std::vector<Value>& all, std::vector<Value> more) {
    std::move(more.begin(), more.end(), std::back_inserter(all));
  });
}

template <class Value>
std::vector<Value> all_gather(const BootstrapGroup& bootstrap_group, Value own) {
  std::vector<Value> list;
  list.push_back(std::move(own));
  return all_gather_v(bootstrap_group, std::move(list));
}

/// The leader's value.
template <class Value>
Value broadcast(const BootstrapGroup& bootstrap_group, Value own) {
  return all_reduce(bootstrap_group, std::move(own), [](Value& /*first*/, const Value& /*later*/) {});
}

template <class Value>
Value all_min(const BootstrapGroup& bootstrap_group, Value own) {
  return all_reduce(bootstrap_group, own, [](Value& least, Value next) { least = std::min(least, next); });
}

inline void barrier(const BootstrapGroup& bootstrap_group) {
  bootstrap_group.fold("", [](const std::vector<std::string>& /*parts*/) { return std::string(); });
}

}  // namespace ncclbench::bootstrap
