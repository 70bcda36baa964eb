#pragma once

// What one GPU thread does. It is plain C++, so that the tests can run a whole grid on the host.

#include "kernels/element.hpp"

namespace ncclbench::kernels {

/// One 16-byte access.
template <class Bits>
struct alignas(16) Packet {
  static constexpr unsigned size = 16 / sizeof(Bits);
  Bits items[size];
};

struct GridThread {
  std::uint64_t index;
  std::uint64_t count;  // at least 16, so that the loose elements have a thread each
};

/// Gives this thread its share of the elements: whole packets in a grid-stride loop, and at most one of the
/// loose elements before and after them. Both callbacks take the place of their first element.
template <class Bits, class OnPacket, class OnElement>
NCCLBENCH_ANYWHERE void share_out(const Elements& elements, GridThread thread, OnPacket&& on_packet,
                                  OnElement&& on_element) {
  constexpr std::uint64_t size = Packet<Bits>::size;
  const std::uint64_t to_boundary =
      (16 - reinterpret_cast<std::uintptr_t>(elements.data) % 16) % 16 / sizeof(Bits);
  const std::uint64_t head = to_boundary < elements.count ? to_boundary : elements.count;
  const std::uint64_t tail = head + (elements.count - head) / size * size;

  for (std::uint64_t place = head + thread.index * size; place < tail; place += thread.count * size)
    on_packet(place);
  if (thread.index < head) on_element(thread.index);
  if (tail + thread.index < elements.count) on_element(tail + thread.index);
}

template <class E>
NCCLBENCH_ANYWHERE void fill_share(const Pattern& pattern, const Elements& elements, GridThread thread) {
  using Bits = typename E::Bits;
  Bits* data = static_cast<Bits*>(elements.data);
  const auto value = [&](std::uint64_t place) {
    return E::at(pattern, position_of(elements.first_index + place));
  };
  const auto fill_packet = [&](std::uint64_t place) {
    Packet<Bits> packet;
    for (unsigned i = 0; i < packet.size; ++i) packet.items[i] = value(place + i);
    *reinterpret_cast<Packet<Bits>*>(data + place) = packet;
  };
  share_out<Bits>(elements, thread, fill_packet, [&](std::uint64_t place) { data[place] = value(place); });
}

template <class E>
NCCLBENCH_ANYWHERE Mismatches check_share(const Pattern& pattern, const Elements& elements,
                                          GridThread thread) {
  using Bits = typename E::Bits;
  const Bits* data = static_cast<const Bits*>(elements.data);
  const auto is_wrong = [&](std::uint64_t place, Bits actual) {
    return E::is_wrong(pattern, position_of(elements.first_index + place), actual);
  };
  Mismatches found;
  const auto check_element = [&](std::uint64_t place) {
    if (!is_wrong(place, data[place])) return;
    ++found.count;
    if (place < found.first) found.first = place;
  };
  const auto check_packet = [&](std::uint64_t place) {
    const Packet<Bits> packet = *reinterpret_cast<const Packet<Bits>*>(data + place);
    bool any_wrong = false;
    for (unsigned i = 0; i < packet.size; ++i) any_wrong |= is_wrong(place + i, packet.items[i]);
    for (unsigned i = 0; any_wrong && i < packet.size; ++i) check_element(place + i);
  };
  share_out<Bits>(elements, thread, check_packet, check_element);
  return found;
}

}  // namespace ncclbench::kernels
