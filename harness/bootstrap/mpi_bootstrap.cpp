#include "harness/backend/mpi_session.hpp"
#include "harness/bootstrap/bootstrap.hpp"
#include "harness/bootstrap/bootstrap_network.hpp"
#include "harness/bootstrap/collectives_json.hpp"
#include "harness/bootstrap/mpi_transport.hpp"

namespace ncclbench::bootstrap {
namespace {

class MpiBootstrap final : public Bootstrap {
 public:
  explicit MpiBootstrap(bool as_singleton)
      : mpi_(as_singleton), pmix_(mpi_.size() > 1 ? Pmix::join(mpi_.size()) : nullptr) {}

  int rank() const override { return mpi_.rank(); }
  int size() const override { return mpi_.size(); }
  std::string library() const override { return "mpi"; }
  std::string version() const override { return backend::mpi_version(); }

  std::vector<std::string> all_gather(const std::string& own) override {
    if (pmix_) return pmix_->all_gather(own);
    return bootstrap::all_gather(BootstrapGroup(transport_, first_numbers(size()), rank()), own);
  }

  BootstrapTransport& transport() override { return transport_; }
  Pmix* launcher() override { return pmix_.get(); }

  void finalize() override {
    if (pmix_) pmix_->leave();
    mpi_.finalize();
  }

 private:
  backend::MpiSession mpi_;
  std::unique_ptr<Pmix> pmix_;
  MpiTransport transport_;
};

}  // namespace

std::unique_ptr<Bootstrap> start_mpi_bootstrap(bool as_singleton) {
  return std::make_unique<MpiBootstrap>(as_singleton);
}

}  // namespace ncclbench::bootstrap
