#include "tests/cuda_runtime/stream.hpp"

#include <csignal>
#include <map>
#include <thread>

#include "tests/cuda_runtime/launch.hpp"
#include "tests/cuda_runtime/memory.hpp"
#include "tests/cuda_runtime/settings.hpp"

namespace emulated_cuda {
namespace {

struct StreamRegistry {
  std::recursive_mutex mutex;
  std::vector<CUstream_st*> all;
  std::map<const Gpu*, CUstream_st*> null_streams;
};

StreamRegistry& stream_registry() {
  static auto* const registry = new StreamRegistry;
  return *registry;
}

CUstream_st* create_stream(Gpu& gpu) {
  const std::scoped_lock lock(stream_registry().mutex);
  return stream_registry().all.emplace_back(new CUstream_st(gpu));
}

}  // namespace

void synchronize_gpu(const Gpu& gpu) {
  std::unique_lock lock(stream_registry().mutex);
  const std::vector<CUstream_st*> streams = stream_registry().all;
  lock.unlock();
  for (CUstream_st* stream : streams) {
    if (&stream->gpu == &gpu) stream->synchronize();
  }
}

CUstream_st& stream_of(cudaStream_t handle) {
  constexpr std::uintptr_t last_special_handle = 2;  // cudaStreamPerThread
  if (reinterpret_cast<std::uintptr_t>(handle) > last_special_handle) return *handle;
  Gpu* gpu = find_gpu(thread_state().device);
  const std::scoped_lock lock(stream_registry().mutex);
  CUstream_st*& stream = stream_registry().null_streams[gpu];
  if (stream == nullptr) stream = create_stream(*gpu);
  return *stream;
}

void launch_kernel(unsigned blocks, unsigned threads, cudaStream_t stream, std::function<void()> grid) {
  constexpr unsigned most_threads = 1024;
  CUstream_st& queue = stream_of(stream);
  if (blocks == 0 || threads == 0 || threads > most_threads) {
    report(cudaErrorInvalidConfiguration);
  } else if (&queue.gpu != find_gpu(thread_state().device)) {
    report(cudaErrorInvalidResourceHandle);
  } else {
    queue.launch(std::move(grid));
  }
}

extern "C" {

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned flags) {
  Gpu* gpu = find_gpu(thread_state().device);
  if (gpu == nullptr) return report(cudaErrorNoDevice);
  if (flags != cudaStreamNonBlocking) return report(cudaErrorInvalidValue);  // see stream_of
  *pStream = create_stream(*gpu);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  stream->destroy();
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  CUstream_st& queue = stream_of(stream);
  const bool idle = queue.idle();  // first, so that the work which failed is never reported as done
  if (const cudaError_t error = queue.check_host_access(); error != cudaSuccess) return error;
  return idle ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  CUstream_st& queue = stream_of(stream);
  if (const cudaError_t error = queue.check_host_access(); error != cudaSuccess) return error;
  queue.synchronize();
  return report(queue.gpu.sticky_error);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void* userData) {
  return stream_of(stream).launch([fn, userData] { fn(userData); });
}
}

}  // namespace emulated_cuda

CUstream_st::CUstream_st(emulated_cuda::Gpu& owner) : gpu(owner) {
  std::thread([this] { run(); }).detach();
}

cudaError_t CUstream_st::submit(emulated_cuda::StreamOperation operation) {
  if (destroyed_) return emulated_cuda::report(cudaErrorInvalidResourceHandle);
  if (gpu.sticky_error != cudaSuccess) return emulated_cuda::report(gpu.sticky_error);
  if (CUgraph_st* graph = capture) {
    graph->nodes.push_back(std::move(operation));
    return cudaSuccess;
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return queue_.size() < queue_depth; });
  queue_.push_back(std::move(operation));
  ++queued_;
  changed_.notify_all();
  return cudaSuccess;
}

cudaError_t CUstream_st::launch(emulated_cuda::StreamOperation kernel) {
  return submit([this, kernel = std::move(kernel)] {
    if (gpu.begin_launch()) kernel();
  });
}

cudaError_t CUstream_st::check_host_access() {
  CUgraph_st* graph = capture;
  if (graph != nullptr) graph->invalidated = true;
  if (graph != nullptr || emulated_cuda::thread_state().forbids_unsafe_calls())
    return emulated_cuda::report(cudaErrorStreamCaptureUnsupported);
  return emulated_cuda::report(destroyed_ ? cudaErrorInvalidResourceHandle : gpu.sticky_error.load());
}

bool CUstream_st::idle() {
  const std::scoped_lock lock(mutex_);
  return finished_ == queued_;
}

void CUstream_st::synchronize() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this, target = queued_] { return finished_ >= target; });
}

void CUstream_st::destroy() {
  const std::scoped_lock lock(mutex_);
  destroyed_ = true;
  changed_.notify_all();
}

void CUstream_st::run() {
  sigset_t asynchronous;
  ::sigfillset(&asynchronous);
  for (const int fault : {SIGSEGV, SIGBUS, SIGABRT}) ::sigdelset(&asynchronous, fault);
  ::pthread_sigmask(SIG_BLOCK, &asynchronous, nullptr);
  emulated_cuda::allow_access_to_gpu_memory();

  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return !queue_.empty() || destroyed_; });
    if (queue_.empty()) return;
    emulated_cuda::StreamOperation operation = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    std::this_thread::sleep_for(emulated_cuda::settings().delay);
    if (gpu.sticky_error == cudaSuccess) operation();
    operation = nullptr;
    lock.lock();
    ++finished_;
    changed_.notify_all();
  }
}
