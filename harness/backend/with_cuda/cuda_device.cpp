#include <deque>
#include <type_traits>

#include "harness/backend/cuda.hpp"
#include "harness/backend/with_cuda/checked.hpp"
#include "kernels/cuda_kernels.hpp"

namespace ncclbench::backend {
namespace {

template <class Handle, cudaError_t (*destroy)(Handle)>
struct Destroy {
  void operator()(Handle handle) const { destroy(handle); }
};

template <class Handle, cudaError_t (*destroy)(Handle)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<Handle, destroy>>;

using CudaEvent = Owned<cudaEvent_t, cudaEventDestroy>;

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int index)
      : index_(index), place_(" on the GPU at " + describe_gpu(index).pci_address) {
    activate();
    NCCLBENCH_CUDA(cudaStreamCreateWithFlags, &launch_.stream, cudaStreamNonBlocking);
    stream_.reset(launch_.stream);
    NCCLBENCH_CUDA(cudaDeviceGetAttribute, &launch_.multiprocessors, cudaDevAttrMultiProcessorCount, index);
    found_ = allocate(sizeof(kernels::Mismatches));
    void* pinned = nullptr;
    NCCLBENCH_CUDA(cudaMallocHost, &pinned, sizeof(kernels::Mismatches));
    found_on_host_.reset(pinned);
    forget_mismatches();
  }

  void activate() override { NCCLBENCH_CUDA(cudaSetDevice, index_); }
  void* stream() override { return launch_.stream; }

  bool idle() override {
    const cudaError_t state = cudaStreamQuery(launch_.stream);
    if (state != cudaErrorNotReady) check_cuda(state, "cudaStreamQuery");
    return state == cudaSuccess;
  }

  Buffer allocate(std::uint64_t bytes) override {
    activate();
    void* memory = nullptr;
    NCCLBENCH_CUDA(cudaMalloc, &memory, bytes);
    return {static_cast<std::byte*>(memory), [](std::byte* start) { cudaFree(start); }};
  }

  void copy(void* to, const void* from, std::uint64_t bytes) override {
    activate();
    NCCLBENCH_CUDA(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, launch_.stream);
  }

  void fill(const kernels::Pattern& pattern, kernels::Elements elements) override {
    activate();
    NCCLBENCH_CUDA(kernels::fill_on_gpu, pattern, elements, launch_);
  }

  void check(const kernels::Pattern& pattern, kernels::Elements elements,
             std::uint64_t first_place) override {
    activate();
    NCCLBENCH_CUDA(kernels::check_on_gpu, pattern, elements, first_place,
                   reinterpret_cast<kernels::Mismatches*>(found_.get()), launch_);
  }

  kernels::Mismatches take_mismatches() override {
    copy(found_on_host_.get(), found_.get(), sizeof(kernels::Mismatches));
    NCCLBENCH_CUDA(cudaStreamSynchronize, launch_.stream);
    const kernels::Mismatches found = *static_cast<const kernels::Mismatches*>(found_on_host_.get());
    forget_mismatches();
    return found;
  }

  void reserve_events(std::size_t count) override {
    activate();
    while (events_.size() < count) {
      cudaEvent_t event = nullptr;
      NCCLBENCH_CUDA(cudaEventCreate, &event);
      events_.emplace_back(event);
    }
  }

  void record_event(std::size_t index) override {
    activate();
    NCCLBENCH_CUDA(cudaEventRecord, events_[index].get(), launch_.stream);
  }

  Seconds time_between(std::size_t first, std::size_t second) override {
    float milliseconds = 0;
    NCCLBENCH_CUDA(cudaEventElapsedTime, &milliseconds, events_[first].get(), events_[second].get());
    return std::chrono::duration<double, std::milli>(milliseconds);
  }

  void add_checkpoint() override {
    activate();
    if (spare_events_.empty()) {
      cudaEvent_t event = nullptr;
      NCCLBENCH_CUDA(cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
      spare_events_.emplace_back(event);
    }
    NCCLBENCH_CUDA(cudaEventRecord, spare_events_.back().get(), launch_.stream);
    checkpoints_.push_back(std::move(spare_events_.back()));
    spare_events_.pop_back();
  }

  std::size_t pending_checkpoints() override {
    for (; !checkpoints_.empty(); checkpoints_.pop_front()) {
      const cudaError_t state = cudaEventQuery(checkpoints_.front().get());
      if (state == cudaErrorNotReady) break;
      check_cuda(state, "cudaEventQuery");
      spare_events_.push_back(std::move(checkpoints_.front()));
    }
    return checkpoints_.size();
  }

  void begin_graph() override {
    activate();
    // Thread-local, since NCCL may allocate memory while it connects and other threads capture too.
    NCCLBENCH_CUDA(cudaStreamBeginCapture, launch_.stream, cudaStreamCaptureModeThreadLocal);
  }

  void end_graph() override {
    activate();
    cudaGraph_t recorded = nullptr;
    NCCLBENCH_CUDA(cudaStreamEndCapture, launch_.stream, &recorded);
    recorded_.reset(recorded);
  }

  void prepare_graph() override {
    activate();
    cudaGraphExec_t runnable = nullptr;
    NCCLBENCH_CUDA(cudaGraphInstantiateWithFlags, &runnable, recorded_.get(), 0);
    graph_.reset(runnable);
  }

  void launch_graph() override {
    activate();
    NCCLBENCH_CUDA(cudaGraphLaunch, graph_.get(), launch_.stream);
  }

  void discard_graph() override {
    graph_.reset();
    recorded_.reset();
  }

 private:
  /// NCCLBENCH_CUDA calls this within the class, so that every error names its GPU.
  void check_cuda(cudaError_t result, const char* call) const { backend::check_cuda(result, call, place_); }

  void forget_mismatches() {
    static constexpr kernels::Mismatches none;
    copy(found_.get(), &none, sizeof none);
  }

  int index_;
  std::string place_;
  kernels::KernelLaunch launch_{};
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  Buffer found_;
  Owned<void*, cudaFreeHost> found_on_host_;
  std::vector<CudaEvent> events_;
  std::deque<CudaEvent> checkpoints_;
  std::vector<CudaEvent> spare_events_;
  Owned<cudaGraph_t, cudaGraphDestroy> recorded_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> graph_;
};

}  // namespace

std::unique_ptr<Device> make_cuda_device(int index) { return std::make_unique<CudaDevice>(index); }

}  // namespace ncclbench::backend
