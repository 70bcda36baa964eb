#pragma once

// Typed messages, for .cpp files only. They travel as CBOR, which keeps every bit of a double: all processes
// then draw the same conclusion from the same figures.

#include <iterator>

#include "harness/control/control.hpp"
#include "results/support/json_fields.hpp"

namespace ncclbench {

template <class Value>
std::string pack(const Value& value) {
  std::string bytes;
  Json::to_cbor(Json(value), bytes);
  return bytes;
}

template <class Value>
Value unpack(const std::string& bytes) {
  return Json::from_cbor(bytes).get<Value>();
}

/// `merge(into, next)` is given the values in the members' order.
template <class Value, class Merge>
Value all_reduce(const Team& team, Value own, Merge merge) {
  if (team.processes().size() == 1) return own;
  return unpack<Value>(team.fold(pack(own), [&](const std::vector<std::string>& parts) {
    auto merged = unpack<Value>(parts[0]);
    for (std::size_t i = 1; i < parts.size(); ++i) merge(merged, unpack<Value>(parts[i]));
    return pack(merged);
  }));
}

/// Everybody's lists, one after the other.
template <class Value>
std::vector<Value> concatenate(const Team& team, std::vector<Value> own) {
  return all_reduce(team, std::move(own), [](std::vector<Value>& all, std::vector<Value> more) {
    std::move(more.begin(), more.end(), std::back_inserter(all));
  });
}

template <class Value>
std::vector<Value> all_gather(const Team& team, Value own) {
  std::vector<Value> list;
  list.push_back(std::move(own));
  return concatenate(team, std::move(list));
}

/// The leader's value.
template <class Value>
Value broadcast(const Team& team, Value own) {
  return all_reduce(team, std::move(own), [](Value& /*first*/, const Value& /*later*/) {});
}

template <class Value>
Value smallest(const Team& team, Value own) {
  return all_reduce(team, own, [](Value& least, Value next) { least = std::min(least, next); });
}

}  // namespace ncclbench
