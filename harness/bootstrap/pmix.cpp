#include "harness/bootstrap/pmix.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "harness/bootstrap/pmix_abi.hpp"
#include "harness/os/environment.hpp"

#define NCCLBENCH_PMIX(function) \
  (reinterpret_cast<std::add_pointer_t<pmix::function>>(::dlsym(library_, "PMIx_" #function)))

namespace ncclbench::bootstrap {
namespace {

void check_pmix(pmix::Status status, const char* call) {
  if (status != 0) throw std::runtime_error(fmt::format("{} failed with status {}", call, status));
}

class LoadedPmix final : public Pmix {
 public:
  LoadedPmix(void* library, int processes) : library_(library), processes_(processes) {}

  bool start() { return NCCLBENCH_PMIX(Init)(&self_, nullptr, 0) == 0; }

  std::vector<std::string> all_gather(const std::string& own) override {
    pmix::Key key{};
    fmt::format("ncclbench.{}", ++round_).copy(key.data(), key.size() - 1);
    std::string text = own;
    pmix::Value value{.type = pmix::Type::string};
    value.data.string = text.data();
    check_pmix(NCCLBENCH_PMIX(Put)(pmix::global_scope, key.data(), &value), "PMIx_Put");
    check_pmix(NCCLBENCH_PMIX(Commit)(), "PMIx_Commit");

    pmix::Proc peer = self_;
    peer.rank = pmix::every_rank;
    pmix::Info collect{.key = {"pmix.collect"}, .value = {.type = pmix::Type::flag, .data = {.flag = true}}};
    check_pmix(NCCLBENCH_PMIX(Fence)(&peer, 1, &collect, 1), "PMIx_Fence");

    std::vector<std::string> all;
    const auto get = NCCLBENCH_PMIX(Get);
    for (peer.rank = 0; peer.rank < static_cast<std::uint32_t>(processes_); ++peer.rank) {
      pmix::Value* found = nullptr;
      check_pmix(get(&peer, key.data(), nullptr, 0, &found), "PMIx_Get");
      if (found->type != pmix::Type::string) throw std::runtime_error("PMIx_Get gave no string");
      all.emplace_back(found->data.string);
      std::free(found->data.string);
      std::free(found);
    }
    return all;
  }

  void leave() override {
    left_ = true;
    NCCLBENCH_PMIX(Finalize)(nullptr, 0);
  }

  /// Published names live with the launcher, so even the answer that there is no such name comes from there.
  void ping_launcher() override {
    pmix::Published wanted{.key = {"ncclbench.nothing"}};
    if (!left_) NCCLBENCH_PMIX(Lookup)(&wanted, 1, nullptr, 0);
  }

  void abort_job(int exit_code) override {
    if (!left_) NCCLBENCH_PMIX(Abort)(exit_code, "ncclbench did not finish", nullptr, 0);
  }

 private:
  void* library_;
  int processes_;
  pmix::Proc self_{};
  int round_ = 0;
  std::atomic<bool> left_ = false;
};

}  // namespace

std::unique_ptr<Pmix> Pmix::join(int processes) {
  // A process that runs alone has no launcher, and some releases of PMIx then crash.
  if (processes == 1 || os::environment({"PMIX_NAMESPACE"}).empty()) return nullptr;
  void* library = ::dlopen("libpmix.so.2", RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  auto pmix = std::make_unique<LoadedPmix>(library, processes);
  return pmix->start() ? std::move(pmix) : nullptr;
}

}  // namespace ncclbench::bootstrap
