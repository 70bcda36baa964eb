// The part of rdma_ports.hpp that asks libibverbs.

#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <unistd.h>

#include <memory>

#include "harness/inventory/rdma_ports.hpp"

namespace ncclbench::inventory {
namespace {

struct Verbs {
  template <class Function>
  Function* load(const char* symbol) const {
    return reinterpret_cast<Function*>(library != nullptr ? ::dlsym(library, symbol) : nullptr);
  }

  bool complete() const {
    return list != nullptr && free_list != nullptr && open != nullptr && close != nullptr &&
           query_port != nullptr;
  }

  // It stays loaded, since its providers cannot be unloaded.
  void* const library = ::dlopen("libibverbs.so.1", RTLD_NOW);
  decltype(&ibv_get_device_list) list = load<ibv_device**(int*)>("ibv_get_device_list");
  decltype(&ibv_free_device_list) free_list = load<void(ibv_device**)>("ibv_free_device_list");
  decltype(&ibv_open_device) open = load<ibv_context*(ibv_device*)>("ibv_open_device");
  decltype(&ibv_close_device) close = load<int(ibv_context*)>("ibv_close_device");
  int (*query_port)(ibv_context*, std::uint8_t,
                    ibv_port_attr*) = load<int(ibv_context*, std::uint8_t, ibv_port_attr*)>("ibv_query_port");
};

std::string why_port_cannot_open(const Verbs& verbs, ibv_device* device, RdmaPort& port) {
  const std::unique_ptr<ibv_context, decltype(verbs.close)> context(verbs.open(device), verbs.close);
  if (!context) return "its file in /dev/infiniband does not open: " + std::generic_category().message(errno);
  ibv_port_attr attributes{};
  if (verbs.query_port(context.get(), static_cast<std::uint8_t>(port.number), &attributes) == 0 &&
      attributes.active_mtu >= IBV_MTU_256)
    port.mtu = 128 << attributes.active_mtu;
  return "";
}

}  // namespace

void try_verbs(std::vector<RdmaPort>& ports) {
  if (ports.empty()) return;
  const Verbs verbs;
  int count = 0;
  const std::unique_ptr<ibv_device*, decltype(verbs.free_list)> devices(
      verbs.complete() ? verbs.list(&count) : nullptr, verbs.free_list);
  for (RdmaPort& port : ports) {
    port.obstacle = !verbs.complete()                        ? "libibverbs.so.1 is not installed"
                    : ::access("/dev/infiniband", F_OK) != 0 ? "/dev/infiniband is missing"
                                                             : "libibverbs lacks its provider or device file";
    for (int i = 0; devices && i < count; ++i) {
      if (port.adapter == devices.get()[i]->name)
        port.obstacle = why_port_cannot_open(verbs, devices.get()[i], port);
    }
  }
}

}  // namespace ncclbench::inventory
