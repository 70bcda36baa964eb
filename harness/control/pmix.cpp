#include "harness/control/pmix.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <pmix.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "harness/environment.hpp"

// Linking PMIx could load a second copy beside MPI's own, so only its types are used.
#define NCCLBENCH_PMIX(function) reinterpret_cast<decltype(&(function))>(::dlsym(library_, #function))

namespace ncclbench {
namespace {

void check_pmix(pmix_status_t status, const char* call) {
  if (status != PMIX_SUCCESS) throw std::runtime_error(fmt::format("{} failed with status {}", call, status));
}

class LoadedPmix final : public Pmix {
 public:
  LoadedPmix(void* library, int processes) : library_(library), processes_(processes) {}

  bool start() { return NCCLBENCH_PMIX(PMIx_Init)(&self_, nullptr, 0) == PMIX_SUCCESS; }

  std::vector<std::string> all_gather(const std::string& own) override {
    pmix_key_t key{};
    fmt::format_to(key, "ncclbench.{}", ++round_);
    std::string text = own;
    pmix_value_t value{.type = PMIX_STRING};
    value.data.string = text.data();
    check_pmix(NCCLBENCH_PMIX(PMIx_Put)(PMIX_GLOBAL, key, &value), "PMIx_Put");
    check_pmix(NCCLBENCH_PMIX(PMIx_Commit)(), "PMIx_Commit");

    pmix_proc_t peer = self_;
    peer.rank = PMIX_RANK_WILDCARD;
    pmix_info_t collect{.key = PMIX_COLLECT_DATA, .value = {.type = PMIX_BOOL, .data = {.flag = true}}};
    check_pmix(NCCLBENCH_PMIX(PMIx_Fence)(&peer, 1, &collect, 1), "PMIx_Fence");

    std::vector<std::string> all;
    const auto get = NCCLBENCH_PMIX(PMIx_Get);
    for (peer.rank = 0; peer.rank < static_cast<pmix_rank_t>(processes_); ++peer.rank) {
      pmix_value_t* found = nullptr;
      check_pmix(get(&peer, key, nullptr, 0, &found), "PMIx_Get");
      check_pmix(found->type == PMIX_STRING ? PMIX_SUCCESS : PMIX_ERR_TYPE_MISMATCH, "PMIx_Get");
      all.emplace_back(found->data.string);
      std::free(found->data.string);
      std::free(found);
    }
    return all;
  }

  void leave() override {
    left_ = true;
    NCCLBENCH_PMIX(PMIx_Finalize)(nullptr, 0);
  }

  /// Published names live with the launcher, so even the answer that there is no such name comes from there.
  void visit_launcher() override {
    pmix_pdata_t wanted{.key = "ncclbench.nothing"};
    if (!left_) NCCLBENCH_PMIX(PMIx_Lookup)(&wanted, 1, nullptr, 0);
  }

  void abort_job(int exit_code) override {
    if (!left_) NCCLBENCH_PMIX(PMIx_Abort)(exit_code, "ncclbench did not finish", nullptr, 0);
  }

 private:
  void* library_;
  int processes_;
  pmix_proc_t self_{};
  int round_ = 0;
  std::atomic<bool> left_ = false;
};

}  // namespace

std::unique_ptr<Pmix> Pmix::join(int processes) {
  // A process that runs alone has no launcher, and some releases of PMIx then crash.
  if (processes == 1 || environment({"PMIX_NAMESPACE"}).empty()) return nullptr;
  void* library = ::dlopen("libpmix.so.2", RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  auto pmix = std::make_unique<LoadedPmix>(library, processes);
  return pmix->start() ? std::move(pmix) : nullptr;
}

}  // namespace ncclbench
