// Offers every adapter in sysfs.

#include <dirent.h>
#include <infiniband/verbs.h>

#include <array>
#include <cstdio>

#undef ibv_query_port

ibv_device** ibv_get_device_list(int* count) {
  static std::array<ibv_device, 32> devices;
  static std::array<ibv_device*, 33> list;
  std::size_t found = 0;
  DIR* dir = ::opendir("/sys/class/infiniband");
  for (const dirent* entry = nullptr; dir != nullptr && (entry = ::readdir(dir)) != nullptr;) {
    if (entry->d_name[0] == '.') continue;
    std::snprintf(devices.at(found).name, sizeof devices[0].name, "%.60s", entry->d_name);
    list[found] = &devices[found];
    ++found;
  }
  if (dir != nullptr) ::closedir(dir);
  if (count != nullptr) *count = static_cast<int>(found);
  return list.data();
}

void ibv_free_device_list(ibv_device** /*list*/) {}

ibv_context* ibv_open_device(ibv_device* device) { return new ibv_context{.device = device}; }

int ibv_close_device(ibv_context* context) {
  delete context;
  return 0;
}

int ibv_query_port(ibv_context* /*context*/, uint8_t /*port*/, _compat_ibv_port_attr* attributes) {
  reinterpret_cast<ibv_port_attr*>(attributes)->active_mtu = IBV_MTU_4096;
  return 0;
}
